/**
 * The engine as its drivers see it. A driver applies an event, lets the run work, and carries out the
 * commands that come of it. The engine has no clock, no random numbers and no I/O but the reading of
 * pages, which never change, and of memory keys, which the driver journals. So a replay gives the same result.
 */

import type { Definition, Step } from "../language/definition.ts";
import type { TurnedAway } from "../protocol/admission.ts";
import type { Moment } from "../protocol/catalog.ts";
import type { MemoryReader } from "../protocol/memory.ts";
import type { HistoryEntry, RunEvent, StartRequest } from "../protocol/runs.ts";
import type { PageReader } from "../protocol/stored.ts";
import { Pace } from "../values/work.ts";
import { begin } from "./attempts.ts";
import { isDurable } from "./durability.ts";
import { onEvent, onTimer } from "./events.ts";
import { Machine } from "./machine.ts";
import { fire, freshState } from "./opening.ts";
import { isPaused, mustHold } from "./pauses.ts";
import { putKeptFirst } from "./retrying/keeping.ts";
import type { Command, RunState } from "./state.ts";
import { tellSubscribers } from "./subscribers.ts";
import { takeDueTimer } from "./timers.ts";
import { canUnwind, finishUnwinding, unwind } from "./unwinding.ts";
import { reconsider } from "./watching.ts";

/** How much a run computes, counted in steps, before it lets its driver save it and take other events. */
const MAX_EFFORT = 2000;
const MAX_UNSAVED_BYTES = 4 * 1024 * 1024;

const callsOut = ({ kind, policies }: Step): boolean =>
  policies !== undefined || kind.group === "call" || kind.asks === true;

/** A run in mid-slice, as JSON: its state, and all that its driver has not taken yet but the commands. */
export type Snapshot = Pick<Machine, "state" | "history" | "now" | "ambient" | "effort" | "wantsSave"> & {
  pages: [page: string, text: string][];
};

export class Run {
  readonly #machine: Machine;

  constructor(definition: Definition, state: RunState, readPage: PageReader, readMemory: MemoryReader) {
    this.#machine = new Machine(definition, state, readPage, readMemory);
  }

  static async start(
    definition: Definition,
    request: StartRequest,
    moment: Moment,
    readPage: PageReader,
    readMemory: MemoryReader,
  ): Promise<Run> {
    const run = new Run(definition, freshState(definition, request, moment.now), readPage, readMemory);
    Object.assign(run.#machine, { now: moment.now, ambient: moment.ambient });
    await fire(run.#machine, request);
    return run;
  }

  static from(definition: Definition, snapshot: Snapshot, readPage: PageReader, readMemory: MemoryReader): Run {
    const { state, pages, ...rest } = snapshot;
    const run = new Run(definition, state, readPage, readMemory);
    Object.assign(run.#machine, rest).data.putBack(pages);
    return run;
  }

  get state(): RunState {
    return this.#machine.state;
  }

  get hasEnded(): boolean {
    return this.#machine.hasEnded;
  }

  get isDurable(): boolean {
    return isDurable(this.#machine);
  }

  /** After `work(0)`: it has stopped at a step that would make a call at once, and not ask a keeper first. */
  get isAtCall(): boolean {
    const [key, index] = this.state.ready[0] ?? [];
    const scope = key === undefined ? undefined : this.#machine.scope(key);
    const place = scope?.at(scope.graph.steps[index as number] as Step);
    if (!place || this.needsSave || isPaused(this.state) || this.isDurable) return false;
    return !place.step.kind.asks && (!place.step.policies || place.state.flight?.on === "policy");
  }

  /** If so, there is no run: the driver carries out its commands, and saves nothing. */
  get turnedAway(): TurnedAway | undefined {
    return this.#machine.turnedAway;
  }

  /** When the driver must send an alarm. */
  get nextAlarmAt(): number | undefined {
    return this.state.timers[0]?.at;
  }

  /** There is more to do without any event; the driver must send a `continue`. */
  get hasWork(): boolean {
    return (
      (this.state.ready.length > 0 && !isPaused(this.state)) ||
      canUnwind(this.#machine) ||
      (this.nextAlarmAt ?? Number.POSITIVE_INFINITY) <= this.#machine.now
    );
  }

  /** The run does no more until it has been saved and restored. */
  get needsSave(): boolean {
    const { effort, wantsSave, data } = this.#machine;
    return wantsSave || effort >= MAX_EFFORT || data.unsavedBytes >= MAX_UNSAVED_BYTES;
  }

  /** The run has aborted this call, and must hear that it is over. */
  awaitsReportOf(ticket: string): boolean {
    return this.state.unwinding?.aborted[ticket] !== undefined;
  }

  async apply(event: RunEvent, { now, ambient }: Moment): Promise<void> {
    const machine = this.#machine;
    machine.now = Math.max(machine.now, now, event.type === "alarm" ? event.at : 0);
    machine.ambient = ambient;
    await onEvent(machine, event);
  }

  /** Fires the timers that are due and begins the ready steps. After `maxCalls` calls, it stops at the next one. */
  async work(maxCalls: number): Promise<void> {
    const machine = this.#machine;
    const { ready } = this.state;
    const pace = new Pace();
    let calls = 0;
    for (;;) {
      if (this.state.watching) await reconsider(machine);
      else machine.changedScopes.clear();
      if (machine.hasEnded || this.needsSave) break;
      if (pace.isDue) await pace.rest();
      machine.effort++;
      const timer = takeDueTimer(this.state, machine.now);
      if (timer) {
        await onTimer(machine, timer);
        continue;
      }
      if (canUnwind(machine)) {
        await unwind(machine);
        continue;
      }
      if (this.state.inheritance) await putKeptFirst(machine);
      if (!ready[0]) return;
      const scope = machine.scope(ready[0][0]);
      const place = scope?.at(scope.graph.steps[ready[0][1]] as Step);
      if (place?.state.queued && (mustHold(machine) || (callsOut(place.step) && calls >= maxCalls))) return;
      ready.shift();
      if (!place?.state.queued) continue;
      place.state.queued = undefined;
      const commandsBefore = machine.commands.length;
      await begin(machine, place);
      // A step that its guard declines has made no call.
      if (callsOut(place.step) && machine.commands.length > commandsBefore) calls++;
    }
    if (machine.hasEnded) await tellSubscribers(machine);
  }

  /** Fails a run whose state has grown too large to save, and drops what makes it so. */
  abandon(reason: string): void {
    if (this.state.unwinding) finishUnwinding(this.#machine);
    else this.#machine.end("failed", reason, { cause: "limit" });
    this.state.vars = [];
  }

  /** This run is of no more use afterwards. */
  takeSnapshot(): Snapshot {
    const { state, history, now, ambient, effort, wantsSave } = this.#machine;
    return { state, history, now, ambient, effort, wantsSave, pages: this.takePages() };
  }

  takeCommands(): Command[] {
    return this.#machine.commands.splice(0);
  }

  /** The state names these pages, so they must be saved with it. */
  takePages(): [page: string, text: string][] {
    return this.#machine.data.takeUnsaved();
  }

  /** What has happened since the last call. It also brings the run's status up to date. */
  takeHistory(): HistoryEntry[] {
    this.#updateStatus();
    return this.#machine.history.splice(0);
  }

  #updateStatus(): void {
    const { state, history, now, hasEnded } = this.#machine;
    if (hasEnded || state.status === "pending") return;
    const calling = Object.values(state.scopes).some(({ steps }) =>
      steps.some(({ flight, status }) => flight?.on === "call" || (flight?.on === "wait" && status === "running")),
    );
    const works = calling || this.hasWork || (state.unwinding && !state.unwinding.scope);
    const status = isPaused(state) ? "paused" : works ? "running" : "suspended";
    if (status !== state.status) history.push({ at: now, type: "run", status });
    state.status = status;
  }
}
