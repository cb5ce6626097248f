/** Drives one run of a simulation. */

import { newSecret } from "../engine/callbacks.ts";
import { Run } from "../engine/run.ts";
import type { Command, RunState } from "../engine/state.ts";
import type { Definition } from "../language/definition.ts";
import type { TurnedAway } from "../protocol/admission.ts";
import type { CallRequest, CallResult } from "../protocol/calls.ts";
import { type Ballot, type CastResult, type Gate, isVote, outcomeOf, refusalOf } from "../protocol/gates.ts";
import type { HistoryEntry, RunEvent, StartRequest } from "../protocol/runs.ts";
import type { PageReader, Stored } from "../protocol/stored.ts";
import { formatDuration } from "../values/duration.ts";
import type { Json } from "../values/json.ts";
import type { Simulation } from "./simulation.ts";

export const readerOf =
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
  /** The job that will bring each call's result, by ticket. */
  readonly #calls = new Map<string, { job: string; at: number }>();
  #alarm?: { at: number; job: string };

  private constructor(
    private run: Run,
    private readonly definition: Definition,
    readonly simulation: Simulation,
    readonly pages: Map<string, string>,
  ) {}

  static async start(
    definition: Definition,
    request: StartRequest,
    simulation: Simulation,
    pages = new Map<string, string>(),
  ): Promise<VirtualRun> {
    const { world } = simulation;
    const moment = { now: world.now, ambient: (await world.catalog()).ambient };
    const secret = definition.callbacks.size ? newSecret() : undefined;
    const run = await Run.start(definition, { ...request, secret }, moment, readerOf(pages), world.readMemory);
    return new VirtualRun(run, definition, simulation, pages);
  }

  get now(): number {
    return this.simulation.world.now;
  }

  get state(): RunState {
    return this.run.state;
  }

  get hasEnded(): boolean {
    return this.run.hasEnded;
  }

  get turnedAway(): TurnedAway | undefined {
    return this.run.turnedAway;
  }

  get openGates(): Gate[] {
    return [...this.#gates.values()].flatMap(({ gate, ballots }) => (outcomeOf(ballots, gate.required) ? [] : gate));
  }

  read(stored: Stored | undefined): Json {
    if (!stored) return null;
    return "value" in stored ? stored.value : JSON.parse(this.pages.get(stored.page) ?? "null");
  }

  send(event: RunEvent, delayMs = 0): string {
    return this.simulation.world.schedule(this.now + delayMs, () => this.take(event));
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
    while (!reached() && !this.hasEnded && (await this.simulation.world.step()));
  }

  runFor(ms: number): Promise<void> {
    return this.simulation.world.runFor(ms);
  }

  /** One slice. As on Restate, it takes the replies to its own questions before any other event. */
  async take(first: RunEvent): Promise<void> {
    const { run } = this;
    const { world, options } = this.simulation;
    const { ambient } = await world.catalog();
    const events = [first];
    for (const event of events) {
      await run.apply(event, { now: this.now, ambient });
      await run.work(Number.POSITIVE_INFINITY);
      for (const command of run.takeCommands()) {
        await this.#carryOut(command);
        if (command.type !== "ask") continue;
        const value = await world.callInTurn<Json>(command.letter);
        if (value !== null) events.push({ type: "heard", ticket: command.ticket, value });
      }
    }
    if (run.hasWork) this.send({ type: "continue" });
    this.#setAlarm(run.nextAlarmAt);

    const restores = !run.turnedAway && (run.needsSave || options.restores?.());
    for (const [page, text] of run.takePages()) this.pages.set(page, text);
    for (const entry of run.takeHistory()) this.history.push(entry);
    if (restores)
      this.run = new Run(
        this.definition,
        JSON.parse(JSON.stringify(run.state)),
        readerOf(this.pages),
        world.readMemory,
      );
  }

  #setAlarm(at: number | undefined): void {
    const { world } = this.simulation;
    if (at === this.#alarm?.at) return;
    if (this.#alarm) world.cancel(this.#alarm.job);
    const ring = (at: number): Promise<void> => {
      this.#alarm = undefined;
      return this.take({ type: "alarm", at });
    };
    this.#alarm = at === undefined ? undefined : { at, job: world.schedule(at, () => ring(at), true) };
  }

  async #carryOut(command: Command): Promise<void> {
    this.commands.push(command);
    switch (command.type) {
      case "call":
        return this.#call(command.request);
      case "abort":
        this.#abort(command.ticket);
        return;
      case "tell":
        this.simulation.world.send(command.letter);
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

  async #call(request: CallRequest): Promise<void> {
    const { ticket, timeoutMs } = request;
    const { result, delayMs = 0 } = await this.simulation.options.answer(request, this.now);
    const late: CallResult = { type: "error", error: `timed out after ${formatDuration(timeoutMs)}`, timedOut: true };
    const event: RunEvent = { type: "result", ticket, result: delayMs > timeoutMs ? late : result };
    const takesMs = Math.min(delayMs, timeoutMs);
    this.#calls.set(ticket, { job: this.send(event, takesMs), at: this.now + takesMs });
  }

  #abort(ticket: string): void {
    const { job, at = 0 } = this.#calls.get(ticket) ?? {};
    const reports = this.run.awaitsReportOf(ticket);
    // A reply that is due is on its way already.
    if (reports && at <= this.now) return;
    this.simulation.world.cancel(job);
    if (reports) this.send({ type: "result", ticket, result: { type: "interrupted" }, aborted: true });
  }
}
