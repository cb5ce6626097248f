/** A run's events on stderr: a line for each that matters, and at a terminal a last line with what is under way. */
import type { RunEventRecord, StepEventRecord } from "../../client/events.ts";
import { hasEnded, isSettled } from "../../protocol/runs.ts";
import { shorten } from "../../values/text.ts";
import { describePause, LOOKS, statusIn } from "./records.ts";
import { counted, printable, styleFor, timeTaken } from "./text.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const ERASE_LINE = "\r\x1b[K";
/** A fan-out can fail 100,000 times in the same way. */
const MAX_BODY_FAULTS_SHOWN = 20;

/** The top-level step that a scoped id such as `each[3].get` lies in. Its compensation counts as one. */
const topOf = (step: string): string => /^[\w-]+(\.compensate$)?/.exec(step)?.[0] ?? step;

export class Progress {
  readonly #isLive = process.stderr.isTTY && process.env.TERM !== "dumb";
  readonly style = styleFor(process.stderr);
  readonly #timer = this.#isLive ? setInterval(() => this.#draw(), FRAME_MS).unref() : undefined;
  /** The top-level steps under way, each with how many steps of its bodies have ended. */
  readonly #underWay = new Map<string, { since: string; inner: number }>();
  #bodyFaults = 0;
  #startedAt: string | null = null;
  /** Lines wait here while a prompt has the terminal. */
  #held?: string[];

  /** `idle` is what the last line says until a step is under way. */
  constructor(private idle = "") {
    this.#draw();
  }

  /** The text must be printable. */
  say(text: string): void {
    if (this.#held) this.#held.push(text);
    else process.stderr.write(`${this.#isLive ? ERASE_LINE : ""}${text}\n`);
  }

  take(event: RunEventRecord): void {
    this.idle = "";
    this.#startedAt ??= event.at;
    if (event.type === "step") this.#takeStep(event);
    else if (event.type === "compensating")
      this.say(`Compensating${event.reason ? `: ${printable(event.reason)}` : "."}`);
    else if (event.type === "paused") this.say(printable(`Paused ${describePause(event)}`));
    else if (event.type === "resumed") this.say(printable(`Resumed${event.by ? ` by ${event.by}` : ""}.`));
    else if (event.type === "tool.asked")
      this.say(`  ${printable(`${event.step}: asks for ${event.tool} ${shorten(event.arguments, 200)}`)}`);
    else if (event.type === "tool.answered" && event.error)
      this.say(`  ${printable(`${event.step}: ${event.tool}: ${shorten(event.error, 200)}`)}`);
    else if (event.type === "gate.mail_failed") this.say(`  ${printable(`${event.step}: no mail: ${event.error}`)}`);
    else if (event.type === "gate.decided") {
      for (const { decision, by, comment } of event.votes) {
        const verb = { approve: "approved", deny: "denied", answer: "answered" }[decision];
        this.say(`  ${printable(`${event.step}: ${verb} by ${by}${comment ? `: ${comment}` : ""}`)}`);
      }
    } else if (event.type === "run" && hasEnded(event.status)) {
      const hidden = this.#bodyFaults - MAX_BODY_FAULTS_SHOWN;
      if (hidden > 0) this.say(`Not shown: ${counted(hidden, "more failure")} in bodies.`);
      const reason = event.reason ? `: ${printable(event.reason)}` : ".";
      // The run's clock stands still while it only computes.
      const took = event.at === this.#startedAt ? "" : ` after ${timeTaken(this.#startedAt, event.at)}`;
      this.say(`Run ${statusIn(this.style, event.status)}${took}${reason}`);
    }
  }

  /** Gives the terminal to `task`. */
  async lend<Result>(task: () => Promise<Result>): Promise<Result> {
    this.#erase();
    const held: string[] = [];
    this.#held = held;
    try {
      return await task();
    } finally {
      this.#held = undefined;
      for (const text of held) this.say(text);
    }
  }

  close(): void {
    clearInterval(this.#timer);
    this.#erase();
  }

  #takeStep(event: StepEventRecord): void {
    const { step, status, error, attempt } = event;
    const top = this.#underWay.get(topOf(step));
    if (topOf(step) !== step) {
      if (top && isSettled(status)) top.inner++;
      if (error !== null && this.#bodyFaults++ < MAX_BODY_FAULTS_SHOWN) this.#sayStep(event);
    } else if (isSettled(status) || status === "pending") {
      this.#underWay.delete(step);
      // The end of a run cancels the steps that it never came to.
      if (status !== "pending" && (attempt || status !== "cancelled")) this.#sayStep(event, top?.inner);
    } else {
      this.#underWay.set(step, top ?? { since: event.started_at ?? event.at, inner: 0 });
      if (error !== null || !this.#isLive) this.#sayStep(event);
    }
  }

  #sayStep({ step, kind, status, error, attempt, started_at, finished_at, kept }: StepEventRecord, inner = 0): void {
    const { style } = this;
    const isRetrying = error !== null && !isSettled(status);
    const isTolerated = error !== null && status === "done";
    const { tone, mark } = isRetrying || isTolerated ? { tone: "yellow" as const, mark: "!" } : LOOKS[status];
    const notes = [
      kind,
      kept && "kept",
      finished_at && finished_at !== started_at && timeTaken(started_at, finished_at),
      inner > 0 && `${counted(inner, "step")} inside`,
      (attempt > 1 || isRetrying) && `attempt ${attempt}`,
    ];
    const word = isRetrying
      ? "will retry"
      : isTolerated
        ? "failed, and the run goes on"
        : status === "suspended"
          ? "waiting"
          : status;
    const head = this.#isLive ? `${style(tone, mark)} ${printable(step)}` : `${printable(step)}:`;
    const state = this.#isLive && word === "done" ? "" : ` ${style(tone, word)}`;
    const about = style("dim", `(${printable(notes.filter(Boolean).join(", "))})`);
    this.say(`${head}${state} ${about}${error === null ? "" : `: ${printable(shorten(error, 500))}`}`);
  }

  #draw(): void {
    if (!this.#isLive || this.#held) return;
    const steps = [...this.#underWay].map(
      ([step, { since, inner }]) => `${step} ${timeTaken(since, null)}${inner ? ` (${counted(inner, "step")})` : ""}`,
    );
    const frame = SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length] ?? "";
    // A line that wraps cannot be erased.
    const text = shorten(printable(steps.join(", ") || this.idle), Math.max(2, (process.stderr.columns || 80) - 3));
    process.stderr.write(`${ERASE_LINE}${this.style("cyan", frame)} ${text}`);
  }

  #erase(): void {
    if (this.#isLive) process.stderr.write(ERASE_LINE);
  }
}
