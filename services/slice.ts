/**
 * One slice of a run: the engine takes an event, its commands are carried out, and the state is saved.
 *
 * 1. A slice depends only on its state, its event and its journal. Its clock is the last journaled time.
 * 2. It waits in one place, for its quick calls, and each of them ends or is detached within a second.
 * 3. Past its budget it starts no call, and sends itself a `continue`, which queues behind other events.
 * 4. It leaves nothing behind but state, effects and at most one alarm.
 */

import type * as restate from "@restatedev/restate-sdk";
import { ADMISSION_TICKET } from "../src/engine/admission.ts";
import { newSecret } from "../src/engine/callbacks.ts";
import { Run } from "../src/engine/run.ts";
import type { Command } from "../src/engine/state.ts";
import type { Definition } from "../src/language/definition.ts";
import type { TurnedAway, Verdict } from "../src/protocol/admission.ts";
import type { Moment } from "../src/protocol/catalog.ts";
import { FORMAT } from "../src/protocol/format.ts";
import { type Letter, letter } from "../src/protocol/letters.ts";
import type { MemoryReader } from "../src/protocol/memory.ts";
import type { RunEvent, StartRequest } from "../src/protocol/runs.ts";
import { STATE_OF } from "../src/protocol/tasks.ts";
import type { Json } from "../src/values/json.ts";
import { inMib, MAX_STATE_BYTES, MIB } from "../src/values/limits.ts";
import { burst } from "./burst.ts";
import type { Caller } from "./caller.ts";
import { Ephemeral } from "./ephemeral.ts";
import { Errands } from "./errands.ts";
import { Flights, type Landing } from "./flights.ts";
import { Former } from "./former.ts";
import { type Host, Peers } from "./handlers.ts";
import type { Saved } from "./records.ts";
import { actsOfEvent, recordActs } from "./reporting.ts";
import { Saver } from "./saving.ts";
import { isRelease, Seating } from "./seating.ts";

/** With the second that its last call may take, an event waits under two. Less would split slices on a busy machine. */
const BUDGET = { ms: 800, calls: 200, bytes: 4 * MIB };

export class Slice {
  readonly #peers: Peers;
  readonly #ephemeral: Ephemeral;
  readonly #flights: Flights;
  readonly #spent = { ms: 0, calls: 0, bytes: 0 };
  readonly #startedAt: number;
  readonly #moment: Moment;
  /** The state of the run's A2A task, unless a gate has opened or closed. */
  #stood?: string;
  #saver!: Saver;
  #errands!: Errands;
  #seating!: Seating;
  #saved!: Saved;
  #run!: Run;

  constructor(
    private readonly ctx: restate.ObjectContext,
    private readonly host: Host,
    private readonly caller: Caller,
    private readonly definition: Definition,
    moment: Moment,
  ) {
    this.#peers = new Peers(ctx, host);
    this.#ephemeral = new Ephemeral(ctx, host);
    this.#flights = new Flights(ctx, caller.gatherer);
    this.#startedAt = moment.now;
    this.#moment = { ...moment };
  }

  async start(request: StartRequest, eager: boolean): Promise<Saved | TurnedAway> {
    const secret = this.definition.callbacks.size ? await this.ctx.run("secret", newSecret) : undefined;
    this.#saver = new Saver(this.ctx, this.host);
    const { readPage } = this.#saver;
    this.#run = await Run.start(this.definition, { ...request, secret }, this.#moment, readPage, this.#readMemory);
    this.#open({ format: FORMAT, run: this.#run.state, effects: {}, continuing: false, watchers: [], historyPages: 0 });
    await this.#advance(false);
    if (this.#run.turnedAway) {
      await this.#seating.leave();
      return this.#run.turnedAway;
    }
    if (eager && this.#run.hasWork && !this.#run.needsSave) {
      // The run exists before its first call, for whoever that call tells about it.
      this.#saver.sketch(this.#run, this.#saved);
      await this.#advance(true);
    }
    return this.#finish();
  }

  async take(saved: Saved, event: RunEvent): Promise<Saved> {
    this.#open(saved);
    this.#stood = STATE_OF[saved.run.status];
    this.#saver = new Saver(this.ctx, this.host, saved);
    if (event.type === "continue" || event.type === "lost") saved.continuing = false;
    if (event.type === "alarm" && event.at === saved.alarm?.at) delete saved.alarm;
    if (event.type === "lost") this.#errands.dropAlarm();
    if (event.type === "result" && event.bypassed) this.#errands.cancelEffect(event.ticket);
    if (event.type === "result") delete saved.effects[event.ticket];
    this.#run = new Run(this.definition, saved.run, this.#saver.readPage, this.#readMemory);
    if (saved.process && (await this.#ephemeral.hasLostProcess(saved)))
      await this.#run.apply({ type: "crashed" }, this.#moment);
    recordActs(this.ctx, this.host, actsOfEvent(saved.run, event, this.#moment.now));
    await this.#run.apply(event, this.#moment);
    // Where more events are sure to come, one `continue` makes the calls for all of them, and the queue stays short.
    const isAlone = !saved.continuing && !Object.keys(saved.effects).length;
    await this.#advance(event.type === "continue" || isAlone);
    return this.#finish();
  }

  #open(saved: Saved): void {
    this.#saved = saved;
    this.#errands = new Errands(this.ctx, this.#peers, saved, this.host.openGates);
    this.#seating = new Seating(this.ctx, this.#peers, this.caller.usher, saved);
  }

  readonly #readMemory: MemoryReader = (key) => this.#peers.ask(letter("Memory", key, "get", null));

  async #advance(mayCall: boolean): Promise<void> {
    for (await this.#work(mayCall); !this.#flights.isEmpty; await this.#work(mayCall)) {
      const landed = await this.#flights.next();
      this.#moment.now = Math.max(this.#moment.now, landed.at);
      this.#spent.ms = this.#moment.now - this.#startedAt;
      await this.#run.apply(this.#eventOf(landed), this.#moment);
    }
  }

  #eventOf(landed: Landing): RunEvent {
    const { ticket } = landed;
    if ("reply" in landed) {
      this.#spent.bytes += JSON.stringify(landed.reply).length;
      return landed.reply === null ? { type: "continue" } : { type: "heard", ticket, value: landed.reply };
    }
    const { request, outcome } = landed;
    if (outcome.type === "answered") {
      this.#spent.bytes += outcome.bytes;
      return { type: "result", ticket, result: outcome.result };
    }
    if (this.#run.awaitsReportOf(ticket)) {
      this.caller.abort(this.ctx.key, ticket);
      return { type: "result", ticket, result: { type: "interrupted" }, aborted: true };
    }
    this.#errands.sendEffect(request, outcome.type === "detached");
    return { type: "continue" };
  }

  /** One call at a time, since each one spends from the budget. */
  async #work(mayCall: boolean): Promise<void> {
    const spent = this.#spent;
    for (let before = -1; before < spent.calls; ) {
      before = spent.calls;
      // A slice that is redone must get as far as it once did, or the next one would post the same letters again.
      const hasBudget =
        (spent.ms < BUDGET.ms && spent.calls < BUDGET.calls && spent.bytes < BUDGET.bytes) || Former.isAhead(this.ctx);
      if (mayCall && hasBudget && !this.#run.isDurable && (await this.#burst())) continue;
      await this.#run.work(mayCall && hasBudget ? 1 : 0);
      for (const command of this.#run.takeCommands()) await this.#carryOut(command);
    }
  }

  /** False if the next step makes no call. */
  async #burst(): Promise<boolean> {
    const { host, definition } = this;
    const { ambient } = this.#moment;
    const { readPage } = this.#saver;
    await this.#run.work(0);
    for (const command of this.#run.takeCommands()) await this.#carryOut(command);
    if (!this.#run.isAtCall) return false;
    this.#spent.calls++;
    const outcome = await this.#ephemeral.journal(() => {
      const readMemory: MemoryReader = (key) => host.restate.call("Memory", key, "get", null);
      const run = Run.from(definition, this.#run.takeSnapshot(), readPage, readMemory);
      return burst(run, this.caller, ambient, BUDGET.ms - this.#spent.ms);
    });
    if (!outcome) {
      await this.#run.apply({ type: "crashed" }, this.#moment);
      return true;
    }
    const { snapshot, commands, unanswered } = outcome;
    this.#run = Run.from(definition, snapshot, readPage, this.#readMemory);
    this.#saved.run = snapshot.state;
    this.#moment.now = snapshot.now;
    this.#spent.ms = snapshot.now - this.#startedAt;
    for (const command of commands) await this.#carryOut(command);
    for (const tried of unanswered)
      await this.#run.apply(this.#eventOf({ ...tried, ticket: tried.request.ticket, at: snapshot.now }), this.#moment);
    return true;
  }

  async #carryOut(command: Command): Promise<void> {
    const { ctx, caller } = this;
    switch (command.type) {
      case "call":
        this.#spent.calls++;
        this.#spent.bytes += JSON.stringify(command.request.call).length;
        return this.#flights.call(command.request);
      case "ask":
        this.#spent.calls++;
        return this.#ask(command.ticket, command.letter);
      case "tell":
        if (isRelease(command.letter)) this.#seating.release(command.letter);
        else this.#peers.post(command.letter);
        return;
      case "abort":
        if (!this.#run.awaitsReportOf(command.ticket)) this.#flights.drop(command.ticket);
        caller.abort(ctx.key, command.ticket);
        await this.#errands.learnEffectIds();
        return this.#errands.cancelEffect(command.ticket);
      case "open-gate":
        this.#stood = undefined;
        return this.#errands.openGate(command.gate);
      case "expire-gate":
        return this.#errands.expireGate(command.id);
      case "close-gate":
        this.#stood = undefined;
        return this.#errands.closeGate(command.id, command.decided);
      default:
        command satisfies never;
    }
  }

  async #ask(ticket: string, question: Letter): Promise<void> {
    const seatedAt = ticket === ADMISSION_TICKET ? await this.#seating.trySeat(question) : undefined;
    if (seatedAt === undefined) this.#flights.ask(ticket, this.#peers.ask<Json>(question));
    else this.#flights.hear(ticket, { type: "seated" } satisfies Verdict, seatedAt);
  }

  async #finish(): Promise<Saved> {
    const saved = this.#saved;
    await this.#errands.fileClosedGates();
    await this.#errands.learnEffectIds();
    await this.#errands.setAlarm(this.#run.nextAlarmAt, this.#moment.now);
    if (!this.#run.isDurable) await this.#ephemeral.noteProcess(this.#run, saved);
    const continues = this.#run.hasWork && !saved.continuing;
    if (continues) {
      // Before the state says so, or an audit could come between the two.
      this.#peers.send("Run", this.ctx.key, "event", { type: "continue" });
      saved.continuing = true;
    }
    if (!this.#saver.save(this.#run, saved)) {
      this.#run.abandon(`the run's state is over the limit of ${inMib(MAX_STATE_BYTES)}`);
      await this.#work(false);
      return this.#finish();
    }
    if (saved.observer && STATE_OF[saved.run.status] !== this.#stood) this.#peers.post(saved.observer);
    await this.#seating.leave();
    return saved;
  }
}
