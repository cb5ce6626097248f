/**
 * The engine as its drivers see it. A driver applies an event, lets the run work, and carries out the
 * commands that come of it. The engine has no clock, no random numbers and no I/O but the reading of
 * pages, which never change, and of memory keys, which the driver journals. So a replay gives the same result.
 */

import { fail } from "../kinds/kind.ts";
import type { Definition, Step } from "../language/definition.ts";
import type { CallResult } from "../protocol/calls.ts";
import type { Moment } from "../protocol/catalog.ts";
import type { GateOutcome } from "../protocol/gates.ts";
import { filled } from "../protocol/letters.ts";
import type { MemoryReader } from "../protocol/memory.ts";
import { isOpenTo } from "../protocol/reach.ts";
import type { HistoryEntry, RunEvent, StartRequest } from "../protocol/runs.ts";
import type { PageReader } from "../protocol/stored.ts";
import { formatDuration } from "../values/duration.ts";
import { MAX_GATHERED_BYTES } from "../values/limits.ts";
import { announceAnswer, announceStart } from "./announcements.ts";
import { act, ask, begin, timedOut } from "./attempts.ts";
import { steer } from "./bodies.ts";
import { hold, issueTokens } from "./callbacks.ts";
import { findCaller, postpones, resend } from "./calls.ts";
import { closeIfIdle, settle } from "./conclusions.ts";
import { onGateMailResult, sendGateMail } from "./gate-mail.ts";
import { freshSteps, Machine } from "./machine.ts";
import { gateIdOf, type Place } from "./place.ts";
import { hearCheck, resume } from "./policies/clearance.ts";
import { enqueue, review } from "./scheduler.ts";
import type { Command, RunState, Timer } from "./state.ts";
import { tellSubscribers } from "./subscribers.ts";
import { addTimer, takeDueTimer } from "./timers.ts";
import { expire, hear } from "./waiting.ts";
import { reconsider } from "./watching.ts";

/** How much a run computes, counted in steps, before it lets its driver save it and take other events. */
const MAX_EFFORT = 2000;
const MAX_UNSAVED_BYTES = 4 * 1024 * 1024;

const callsOut = ({ kind, policies }: Step): boolean =>
  policies !== undefined || kind.group === "call" || kind.asks === true;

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
    const { id, hash, key, principal, start, settings, subscribers, ancestors = [], actor } = request;
    const state: RunState = {
      ...{
        createdAt: moment.now,
        id,
        workflow: definition.name,
        hash,
        status: "running",
        key,
        principal,
        parent: ancestors.at(-1) ?? null,
        ancestors,
        actor,
        finishedAt: null,
        error: null,
        cause: null,
      },
      ...{ start, settings, inputs: { value: null }, vars: [], ready: [], timers: [], executions: 0, subscribers },
      lineage: request.lineage,
      scopes: { "": { steps: freshSteps(definition.graph) } },
    };
    state.secret = request.secret;
    if (request.waitsFor) Object.assign(state, { status: "pending", waitsFor: request.waitsFor });
    const run = new Run(definition, state, readPage, readMemory);
    await run.#fire(request, moment);
    return run;
  }

  get state(): RunState {
    return this.#machine.state;
  }

  get hasEnded(): boolean {
    return this.#machine.hasEnded;
  }

  /** When the driver must send an alarm. */
  get nextAlarmAt(): number | undefined {
    return this.state.timers[0]?.at;
  }

  /** There is more to do without any event; the driver must send a `continue`. */
  get hasWork(): boolean {
    return this.state.ready.length > 0 || (this.nextAlarmAt ?? Number.POSITIVE_INFINITY) <= this.#machine.now;
  }

  /** The run does no more until it has been saved and restored. */
  get needsSave(): boolean {
    const { effort, wantsSave, data } = this.#machine;
    return wantsSave || effort >= MAX_EFFORT || data.unsavedBytes >= MAX_UNSAVED_BYTES;
  }

  async apply(event: RunEvent, { now, ambient }: Moment): Promise<void> {
    const machine = this.#machine;
    const { state } = machine;
    machine.now = Math.max(machine.now, now, event.type === "alarm" ? event.at : 0);
    machine.ambient = ambient;
    const place = "ticket" in event ? machine.find(event.ticket) : undefined;
    const awaited = place?.state.flight?.on;
    switch (event.type) {
      case "continue":
      case "alarm":
        return;
      case "admit":
        if (state.status !== "pending") return;
        state.status = "running";
        machine.history.push({ at: machine.now, type: "run", status: "running" });
        return this.#setOut();
      case "result":
        return this.#onResult(findCaller(machine, event.ticket), event.result);
      case "gate":
        return place && awaited === "gate" ? this.#onGate(place, event.outcome) : undefined;
      case "heard":
        if (place && awaited === "policy") return hearCheck(machine, place, event.value);
        return place && awaited === "wait"
          ? hear(machine, place, event.value)
          : hold(machine, event.ticket, event.value);
      case "expired":
        return place && awaited === "wait" ? expire(machine, place) : undefined;
      case "subscribe":
        if (!isOpenTo(state, event.onlyOf)) return machine.tell([filled(event.blank, null)]);
        state.subscribers ??= {};
        state.subscribers[event.name] = event.blank;
        return;
      case "unsubscribe":
        delete state.subscribers?.[event.name];
        return;
      case "cancel": {
        const reason = event.reason ?? (event.by === null ? "cancelled" : `cancelled by ${event.by}`);
        return machine.end("cancelled", reason, { by: event.by ?? undefined });
      }
      default:
        event satisfies never;
    }
  }

  /** Fires the timers that are due and begins the ready steps. After `maxCalls` calls, it stops at the next one. */
  async work(maxCalls: number): Promise<void> {
    const machine = this.#machine;
    const { ready } = this.state;
    let calls = 0;
    for (await reconsider(machine); !machine.hasEnded && !this.needsSave; await reconsider(machine)) {
      machine.effort++;
      const timer = takeDueTimer(this.state, machine.now);
      if (timer) {
        await this.#onTimer(timer);
        continue;
      }
      if (!ready[0]) return;
      const scope = machine.scope(ready[0][0]);
      const place = scope?.at(scope.graph.steps[ready[0][1]] as Step);
      if (place?.state.queued && callsOut(place.step) && calls++ >= maxCalls) return;
      ready.shift();
      if (!place?.state.queued) continue;
      delete place.state.queued;
      await begin(machine, place);
    }
    if (machine.hasEnded) await tellSubscribers(machine);
  }

  /** Fails a run whose state has grown too large to save, and drops what makes it so. */
  abandon(reason: string): void {
    this.#machine.end("failed", reason, { cause: "limit" });
    this.state.vars = [];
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

  async #fire({ start, payload, inputs }: StartRequest, { now, ambient }: Moment): Promise<void> {
    const machine = this.#machine;
    const { definition, data, top } = machine;
    Object.assign(machine, { now, ambient });
    const { status, waitsFor, principal } = this.state;
    machine.history.push({ at: now, type: "run", status, reason: waitsFor, by: principal ?? undefined });
    this.state.inputs = data.store(inputs, MAX_GATHERED_BYTES);
    announceStart(machine);
    for (const step of definition.starts) {
      const fired = step.id === start;
      if (fired)
        Object.assign(top.stateOf(step), {
          attempt: 1,
          startedAt: now,
          output: data.store(payload, MAX_GATHERED_BYTES),
        });
      machine.setStatus(top.at(step), fired ? "done" : "skipped");
    }
    if (status !== "pending") await this.#setOut();
  }

  async #setOut(): Promise<void> {
    const machine = this.#machine;
    const { definition, top, now } = machine;
    if (definition.deadlineMs) addTimer(this.state, { at: now + definition.deadlineMs, purpose: "deadline" });
    issueTokens(machine, top, definition.graph.steps);
    review(machine, top, definition.graph.steps);
    await closeIfIdle(machine, top);
  }

  async #onResult(place: Place | undefined, result: CallResult): Promise<void> {
    const machine = this.#machine;
    if (place?.state.flight?.mail?.sending) return onGateMailResult(machine, place, result);
    if (place?.state.flight?.on !== "call" || postpones(machine, place, result)) return;
    if (result.type === "reply")
      return ask(machine, place, () => place.step.kind.onReply?.(result.value, place.state.flight?.memo));
    const { onNoReply } = place.step.kind;
    const why = result.type === "error" ? result.error : "a crash interrupted the call";
    if (onNoReply) return ask(machine, place, () => onNoReply(why, place.state.flight?.memo));
    if (result.type === "error") return act(machine, place, { ...result, type: "fail" });
    if (place.step.onReplay === "skip") return settle(machine, place, "skipped");
    return act(machine, place, {
      ...fail("a crash interrupted the call, and on_replay: fail forbids sending it again"),
      final: true,
    });
  }

  #onGate(place: Place, outcome: GateOutcome): Promise<void> {
    const machine = this.#machine;
    if (outcome.type !== "decided") return act(machine, place, timedOut(place));
    const { votes } = outcome;
    machine.history.push({
      at: machine.now,
      type: "gate.decided",
      gate: gateIdOf(this.state, place.ticket),
      step: place.id,
      votes,
    });
    announceAnswer(machine, gateIdOf(this.state, place.ticket), place.id, votes);
    return ask(machine, place, () => place.step.kind.onVotes?.(votes, place.step.literals));
  }

  async #onTimer(timer: Timer): Promise<void> {
    const machine = this.#machine;
    if (timer.purpose === "deadline") {
      const deadline = formatDuration(machine.definition.deadlineMs ?? 0);
      return machine.end("failed", `the run passed its deadline of ${deadline} (limits.deadline)`, {
        cause: "deadline",
      });
    }
    const { ticket, purpose } = timer;
    const place = machine.find(ticket);
    const flight = place?.state.flight;
    if (!place || !flight) return;
    flight.timers = flight.timers?.filter((set) => set !== purpose);
    if (flight.mail && purpose === "wake") await sendGateMail(machine, place);
    else if (flight.on === "gate")
      machine.commands.push({ type: "expire-gate", id: gateIdOf(this.state, ticket), ticket });
    else if (purpose === "timeout" && flight.expire) machine.tell([flight.expire]);
    else if (purpose === "timeout") await expire(machine, place);
    else if (flight.on === "retry") enqueue(machine, place);
    else if (flight.on === "policy") resume(machine, place);
    else if (flight.on === "configuration") await resend(machine, place);
    else if (flight.on === "bodies") await steer(machine, place);
    else await ask(machine, place, (context) => place.step.kind.onWake?.(flight.memo, context, place.step.literals));
  }

  #updateStatus(): void {
    const { state, history, now, hasEnded } = this.#machine;
    if (hasEnded || state.status === "pending") return;
    const calling = Object.values(state.scopes).some(({ steps }) =>
      steps.some(({ flight, status }) => flight?.on === "call" || (flight?.on === "wait" && status === "running")),
    );
    const status = calling || this.hasWork ? "running" : "suspended";
    if (status !== state.status) history.push({ at: now, type: "run", status });
    state.status = status;
  }
}
