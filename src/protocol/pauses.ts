/** What holds a run still. A run may have several pauses, and starts no step until each is lifted. */

export const PAUSE_CAUSES = ["request", "breakpoint", "step", "deployment"] as const;

export const MAX_REASON_LENGTH = 2000;

/** Who asked, and why. */
export type Asker = { by: string | null; reason: string | null };

/** A resume names the pause that its sender saw, so one that comes twice does not lift the next pause too. */
export type Pause = Asker & { at: number } & (
    | { cause: "request"; number: number }
    | { cause: "breakpoint"; number: number; step: string }
    /** A resume and the step's `duration` race for the promise `wait`. */
    | { cause: "step"; step: string; ticket: string; wait: string; until?: number }
    /** `deadlineInMs` is what the run had left of `limits.deadline`. */
    | { cause: "deployment"; number: number; deadlineInMs?: number }
  );

/** `step` is a site, such as `each.get`, or one instance of it, such as `each[3].get`. */
export type Breakpoint = Asker & { number: number; step: string };

/** Each pause of the deployment has a higher number than the last. */
export type DeploymentPause = Asker & { number: number; at: number };

export type PauseEvent =
  | ({ type: "pause" } & Asker)
  | ({ type: "break"; step: string } & Asker)
  /** Lifts the request or the breakpoint with this number, whether or not the run has come to it. */
  | ({ type: "resume"; number: number } & Asker)
  /** The deployment's pauses up to this number are over. */
  | ({ type: "release"; number: number } & Asker);

export type PauseEntry = Asker &
  (
    | { type: "paused" | "resumed"; cause: Pause["cause"]; step?: string }
    | { type: "breakpoint.set" | "breakpoint.removed"; step: string }
  );

/** The runs that a paused deployment holds are spread over this many keys. */
export const PARKING_KEYS = 16;

export interface PauseServices {
  /** Keyed by a number below `PARKING_KEYS`. */
  Parking: {
    park(request: { run: string; number: number }): null;
    release(request: Asker & { number: number }): null;
  };
}
