/** Drives one run on a virtual clock, with no server: calls are answered by a function, and waiting takes no time. */
import { Run } from "../engine/run.ts";
import type { Command, RunState } from "../engine/state.ts";
import type { Definition } from "../language/definition.ts";
import { prepareStart } from "../language/starts.ts";
import type { CallRequest, CallResult } from "../protocol/calls.ts";
import { type Ballot, type CastResult, type Gate, isVote, outcomeOf, refusalOf } from "../protocol/gates.ts";
import type { HistoryEntry, RunEvent, RunSettings } from "../protocol/runs.ts";
import type { PageReader, Stored } from "../protocol/stored.ts";
import { formatDuration } from "../values/duration.ts";
import type { Json } from "../values/json.ts";

export type Answer = { result: CallResult; delayMs?: number };

export interface VirtualOptions {
  answer(request: CallRequest, now: number): Answer;
  inputs?: Json;
  /** The id of the start that fires; the first one by default. */
  start?: string;
  id?: string;
  principal?: string;
  now?: number;
  settings?: Partial<RunSettings>;
  /** Asked after each event: save the run, and go on from what was saved? The engine's own saves always happen. */
  restores?(): boolean;
}

const SETTINGS: RunSettings = { instance: "virtual", maxSteps: 1_000_000, inlineMaxBytes: 65_536, fanOut: 8 };

const readerOf =
  (pages: Map<string, string>): PageReader =>
  async (page) => {
    const text = pages.get(page);
    if (text === undefined) throw new Error(`page ${page} was never saved`);
    return JSON.parse(text);
  };

export class VirtualRun {
  readonly history: HistoryEntry[] = [];
  /** All that the engine has asked for, in order. */
  readonly commands: Command[] = [];
  readonly #gates = new Map<string, { gate: Gate; ballots: Ballot[] }>();
  /** Soonest first, and in the order of sending among equals. */
  #inbox: { at: number; event: RunEvent }[] = [];

  private constructor(
    private run: Run,
    public now: number,
    private readonly definition: Definition,
    private readonly options: VirtualOptions,
    readonly pages: Map<string, string>,
  ) {}

  /** Throws `BadInputsError` where a server would make no run. */
  static async start(definition: Definition, options: VirtualOptions): Promise<VirtualRun> {
    const { id = "virtual", principal = null, now = Date.now(), inputs: given } = options;
    const start = definition.starts.find((step) => step.id === (options.start ?? step.id));
    if (!start) throw new Error(`workflow "${definition.name}" has no start "${options.start}"`);
    const settings = { ...SETTINGS, ...options.settings };
    const payload: Json =
      start.kind.name === "once" ? { fired_at: new Date(now).toISOString() } : { requested_by: principal };
    const prepared = await prepareStart(definition, { start, payload, given, instance: settings.instance, now });
    const request = { id, hash: definition.hash, start: start.id, payload, principal, settings, ...prepared };
    const pages = new Map<string, string>();
    const run = await Run.start(definition, request, now, readerOf(pages));
    const virtual = new VirtualRun(run, now, definition, options, pages);
    await virtual.#handle({ type: "continue" });
    return virtual;
  }

  get state(): RunState {
    return this.run.state;
  }

  get hasEnded(): boolean {
    return this.run.hasEnded;
  }

  get openGates(): Gate[] {
    return [...this.#gates.values()].flatMap(({ gate, ballots }) => (outcomeOf(ballots, gate.required) ? [] : gate));
  }

  read(stored: Stored | undefined): Json {
    if (!stored) return null;
    return "value" in stored ? stored.value : JSON.parse(this.pages.get(stored.page) ?? "null");
  }

  send(event: RunEvent, delayMs = 0): void {
    const at = this.now + delayMs;
    this.#inbox.splice(this.#inbox.findLastIndex((other) => other.at <= at) + 1, 0, { at, event });
  }

  /** Counts a ballot. Whether its sender may vote is the caller's to check. */
  cast(gateId: string, ballot: Ballot): CastResult {
    const known = this.#gates.get(gateId);
    if (!known) throw new Error(`gate ${gateId} never opened`);
    const { gate, ballots } = known;
    const refusal = refusalOf(ballot, ballots, gate.required);
    if (refusal) return refusal;
    ballots.push(ballot);
    const outcome = outcomeOf(ballots, gate.required);
    if (outcome) this.send({ type: "gate", ticket: gate.ticket, outcome });
    return { type: "counted", votes: ballots.filter(isVote), decided: outcome !== undefined };
  }

  /** Goes on until the run ends, `reached` holds, or only an outsider can move it. Gates time out on the way. */
  async runUntil(reached: () => boolean = () => false): Promise<void> {
    while (!reached() && (await this.#takeEvent(Number.POSITIVE_INFINITY)));
  }

  async runFor(ms: number): Promise<void> {
    const until = this.now + ms;
    while (await this.#takeEvent(until));
    this.now = until;
  }

  async #takeEvent(until: number): Promise<boolean> {
    if (this.hasEnded) return false;
    const alarmAt = this.run.nextAlarmAt ?? Number.POSITIVE_INFINITY;
    const [first] = this.#inbox;
    const next = first && first.at <= alarmAt ? first : { at: alarmAt, event: { type: "alarm", at: alarmAt } as const };
    if (next.at > until || next.at === Number.POSITIVE_INFINITY) return false;
    if (next === first) this.#inbox.shift();
    this.now = Math.max(this.now, next.at);
    await this.#handle(next.event);
    return true;
  }

  async #handle(event: RunEvent): Promise<void> {
    const { run } = this;
    await run.apply(event, this.now);
    await run.work(Number.POSITIVE_INFINITY);
    for (const command of run.takeCommands()) this.#carryOut(command);
    if (run.hasWork) this.send({ type: "continue" });

    const restores = run.needsSave || this.options.restores?.();
    for (const [page, text] of run.takePages()) this.pages.set(page, text);
    for (const entry of run.takeHistory()) this.history.push(entry);
    if (restores) this.run = new Run(this.definition, JSON.parse(JSON.stringify(run.state)), readerOf(this.pages));
  }

  #carryOut(command: Command): void {
    this.commands.push(command);
    switch (command.type) {
      case "call":
        this.#call(command.request);
        return;
      case "abort":
        this.#inbox = this.#inbox.filter(({ event }) => event.type !== "result" || event.ticket !== command.ticket);
        return;
      case "open-gate":
        this.#gates.set(command.gate.id, { gate: command.gate, ballots: [] });
        return;
      case "expire-gate":
        this.cast(command.id, { type: "timeout" });
        return;
      case "close-gate":
        this.cast(command.id, { type: "withdrawn" });
        return;
    }
  }

  #call(request: CallRequest): void {
    const { ticket, timeoutMs } = request;
    const { result, delayMs = 0 } = this.options.answer(request, this.now);
    const late: CallResult = { type: "error", error: `timed out after ${formatDuration(timeoutMs)}`, timedOut: true };
    this.send({ type: "result", ticket, result: delayMs > timeoutMs ? late : result }, Math.min(delayMs, timeoutMs));
  }
}
