import type { StreamEvent } from "../../protocol/streams.ts";
import type { Json } from "../../values/json.ts";

/** What a start does with the events that it reads. It lives for one invocation of its reader. */
export interface Intake {
  /** How many more events it wants now. With none, the rest wait in the stream. */
  room(): number;
  add(event: StreamEvent): Promise<void>;
  /** Fires what is due, saves the rest, and says when that is due. `caughtUp`: the stream had no more. */
  close(caughtUp: boolean): Promise<number | undefined>;
}

export interface Outlet {
  now: number;
  /** The same `eventId` makes one run. */
  fire(payload: Json, eventId?: string): Promise<void>;
  warn(message: string): void;
}
