/**
 * One slice of a run: the engine takes an event, its commands are carried out, and the state is saved.
 *
 * 1. A slice depends only on its state, its event and its journal. Its clock is the last journaled time.
 * 2. It waits in one place, for its quick calls, and each of them ends or is detached within a second.
 * 3. Past its budget it starts no call, and sends itself a `continue`, which queues behind other events.
 * 4. It leaves nothing behind but state, effects and at most one alarm.
 */

import * as restate from "@restatedev/restate-sdk";
import { newSecret } from "../src/engine/callbacks.ts";
import { Run } from "../src/engine/run.ts";
import type { Command } from "../src/engine/state.ts";
import { summaryOf } from "../src/engine/view.ts";
import type { Definition } from "../src/language/definition.ts";
import type { CallRequest } from "../src/protocol/calls.ts";
import type { Moment } from "../src/protocol/catalog.ts";
import { FORMAT } from "../src/protocol/format.ts";
import type { Gate } from "../src/protocol/gates.ts";
import { letter } from "../src/protocol/letters.ts";
import type { MemoryReader } from "../src/protocol/memory.ts";
import type { RunEvent, StartRequest } from "../src/protocol/runs.ts";
import { SUMMARY_KEY } from "../src/protocol/services.ts";
import type { PageReader } from "../src/protocol/stored.ts";
import type { Json } from "../src/values/json.ts";
import { inMib, MAX_STATE_BYTES, MIB } from "../src/values/limits.ts";
import { SEND_GRAIN_MS } from "./alarm.ts";
import type { Caller, QuickOutcome } from "./caller.ts";
import { type Host, Peers } from "./handlers.ts";
import {
  closedGateKey,
  isAwaited,
  openGateKey,
  RUN_KEY,
  type Saved,
  writeHistory,
  writePage,
  writeText,
} from "./records.ts";

/** With the second that its last call may take, an event waits under two. Less would split slices on a busy machine. */
const BUDGET = { ms: 800, calls: 200, bytes: 4 * MIB };
/** A wait this short sleeps its last second, as an alarm does. */
const EXACT_WAIT_MS = 60_000;

type Landing = { ticket: string; at: number } & ({ request: CallRequest; outcome: QuickOutcome } | { reply: Json });

/** Neither a call nor a question fails but by a fault of Restate's, which the slice passes on. */
const landing = <Value>(promise: restate.RestatePromise<Value>, land: (value: Value) => Landing) =>
  promise.map((value, failure) => {
    if (failure) throw failure;
    return land(value as Value);
  });

export class Slice {
  readonly #peers: Peers;
  readonly #flying = new Map<string, restate.RestatePromise<Landing>>();
  /** Effects whose invocation ids are not known yet. They are awaited together, to spare round trips. */
  readonly #sent = new Map<string, restate.InvocationHandle>();
  /** Restate may not have these yet when the engine asks for them again. */
  readonly #written = new Map<string, string>();
  readonly #spent = { ms: 0, calls: 0, bytes: 0 };
  readonly #startedAt: number;
  readonly #moment: Moment;
  #hadEnded = false;
  #summary = "";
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
    this.#startedAt = moment.now;
    this.#moment = { ...moment };
  }

  async start(request: StartRequest, eager: boolean): Promise<Saved> {
    const secret = this.definition.callbacks.size ? await this.ctx.run(newSecret) : undefined;
    this.#run = await Run.start(
      this.definition,
      { ...request, secret },
      this.#moment,
      this.#readPage,
      this.#readMemory,
    );
    this.#saved = {
      format: FORMAT,
      run: this.#run.state,
      effects: {},
      continuing: false,
      watchers: [],
      historyPages: 0,
    };
    await this.#advance(false);
    if (eager && this.#run.hasWork && !this.#run.needsSave) {
      // The run exists before its first call, for whoever that call tells about it.
      this.#writePages();
      writeText(this.ctx, RUN_KEY, JSON.stringify(this.#saved));
      await this.#advance(true);
    }
    return this.#finish();
  }

  async take(saved: Saved, event: RunEvent): Promise<Saved> {
    this.#saved = saved;
    this.#hadEnded = saved.run.finishedAt !== null;
    this.#summary = this.#summaryText();
    if (event.type === "continue") saved.continuing = false;
    if (event.type === "alarm" && event.at === saved.alarm?.at) delete saved.alarm;
    if (event.type === "result" && event.bypassed) this.#cancelEffect(event.ticket);
    if (event.type === "result") delete saved.effects[event.ticket];
    await this.#resume(event);
    // Where more events are sure to come, one `continue` makes the calls for all of them, and the queue stays short.
    const isAlone = !saved.continuing && !Object.keys(saved.effects).length;
    await this.#advance(event.type === "continue" || isAlone);
    return this.#finish();
  }

  readonly #readPage: PageReader = async (page) =>
    JSON.parse(this.#written.get(page) ?? (await this.host.store.page(this.ctx.key, page)));

  readonly #readMemory: MemoryReader = (key) => this.#peers.ask(letter("Memory", key, "get", null));

  #resume(event: RunEvent): Promise<void> {
    this.#run = new Run(this.definition, this.#saved.run, this.#readPage, this.#readMemory);
    return this.#run.apply(event, this.#moment);
  }

  async #advance(mayCall: boolean): Promise<void> {
    for (await this.#work(mayCall); this.#flying.size; await this.#work(mayCall)) {
      const [first, ...others] = this.#flying.values();
      const landed = await (first && !others.length ? first : restate.RestatePromise.race([...this.#flying.values()]));
      this.#flying.delete(landed.ticket);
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
    const effect = { request, detached: outcome.type === "detached" };
    this.#sent.set(ticket, this.#peers.send("Effect", undefined, "call", effect));
    return { type: "continue" };
  }

  /** One call at a time, since each one spends from the budget. */
  async #work(mayCall: boolean): Promise<void> {
    const spent = this.#spent;
    for (let before = -1; before < spent.calls; ) {
      before = spent.calls;
      const hasBudget = spent.ms < BUDGET.ms && spent.calls < BUDGET.calls && spent.bytes < BUDGET.bytes;
      await this.#run.work(mayCall && hasBudget ? 1 : 0);
      for (const command of this.#run.takeCommands()) await this.#carryOut(command);
    }
  }

  async #carryOut(command: Command): Promise<void> {
    const { ctx, caller } = this;
    switch (command.type) {
      case "call": {
        const { request } = command;
        this.#spent.calls++;
        this.#spent.bytes += JSON.stringify(request.call).length;
        const { ticket } = request;
        const trying = ctx.run(() => caller.tryQuick(request));
        this.#flying.set(
          ticket,
          landing(trying, (outcome) => ({ ticket, at: outcome.at, request, outcome })),
        );
        return;
      }
      case "ask": {
        const { ticket, letter } = command;
        this.#spent.calls++;
        const asking = restate.RestatePromise.all([this.#peers.ask<Json>(letter), ctx.run(() => Date.now())]);
        this.#flying.set(
          ticket,
          landing(asking, ([reply, at]) => ({ ticket, at, reply })),
        );
        return;
      }
      case "tell":
        this.#peers.post(command.letter);
        return;
      case "abort":
        this.#flying.delete(command.ticket);
        caller.abort(ctx.key, command.ticket);
        await this.#learnEffectIds();
        return this.#cancelEffect(command.ticket);
      case "open-gate":
        return ctx.set(openGateKey(command.gate.id), { ...command.gate, format: FORMAT });
      case "expire-gate":
        return this.#cast(await this.#openGate(command.id), "timeout");
      case "close-gate": {
        const gate = await this.#openGate(command.id);
        ctx.set(closedGateKey(command.id), { ...gate, question: "", details: null });
        ctx.clear(openGateKey(command.id));
        if (!command.decided) this.#cast(gate, "withdrawn");
        return;
      }
      default:
        command satisfies never;
    }
  }

  async #openGate(id: string): Promise<Gate> {
    return (await this.ctx.get<Gate>(openGateKey(id))) as Gate;
  }

  #cast({ id, run, ticket, required, deadlineAt }: Gate, type: "timeout" | "withdrawn"): void {
    this.#peers.send("Gate", id, "cast", { run, ticket, required, deadlineAt, ballot: { type } });
  }

  async #learnEffectIds(): Promise<void> {
    for (const [ticket, { invocationId }] of this.#sent) this.#saved.effects[ticket] = await invocationId;
    this.#sent.clear();
  }

  #cancelEffect(ticket: string): void {
    const invocation = this.#saved.effects[ticket];
    if (invocation) this.ctx.cancel(restate.InvocationIdParser.fromString(invocation));
    delete this.#saved.effects[ticket];
  }

  async #setAlarm(): Promise<void> {
    const saved = this.#saved;
    const at = this.#run.nextAlarmAt;
    if (at === saved.alarm?.at) return;
    if (saved.alarm) this.ctx.cancel(restate.InvocationIdParser.fromString(saved.alarm.invocation));
    delete saved.alarm;
    if (at === undefined) return;
    saved.alarm = { at, invocation: await this.#sendAlarm(at).invocationId };
  }

  #sendAlarm(at: number): restate.InvocationHandle {
    const { key } = this.ctx;
    const inMs = at - this.#moment.now;
    if (inMs > EXACT_WAIT_MS) return this.#peers.send("Run", key, "event", { type: "alarm", at }, at);
    return this.#peers.send("Run", key, "ring", { at }, inMs > SEND_GRAIN_MS ? at - SEND_GRAIN_MS : undefined);
  }

  async #finish(): Promise<Saved> {
    const saved = this.#saved;
    await this.#learnEffectIds();
    await this.#setAlarm();
    const continues = this.#run.hasWork && !saved.continuing;
    if (continues) saved.continuing = true;
    if (!this.#write()) {
      this.#run.abandon(`the run's state is over the limit of ${inMib(MAX_STATE_BYTES)}`);
      await this.#work(false);
      return this.#finish();
    }
    if (continues) this.#peers.send("Run", this.ctx.key, "event", { type: "continue" });
    const { finishedAt, settings } = saved.run;
    if (finishedAt !== null && !this.#hadEnded && settings.retentionMs !== undefined) {
      this.#peers.send("Run", this.ctx.key, "purge", null, finishedAt + settings.retentionMs);
    }
    return saved;
  }

  #writePages(): void {
    for (const [page, text] of this.#run.takePages()) {
      writePage(this.ctx, page, text);
      this.#written.set(page, text);
      this.host.store.cachePage(this.ctx.key, page, text);
    }
  }

  /** Saves what changed and wakes the watchers. False if the state is too large to save. */
  #write(): boolean {
    const { ctx } = this;
    const saved = this.#saved;
    this.#writePages();
    writeHistory(ctx, saved, this.#run.takeHistory());
    const watchers = saved.watchers.filter((watcher) => !isAwaited(watcher, saved));
    const text = JSON.stringify({ ...saved, watchers });
    if (!this.#run.hasEnded && Buffer.byteLength(text) > MAX_STATE_BYTES) return false;
    writeText(ctx, RUN_KEY, text);
    const summary = this.#summaryText();
    if (summary !== this.#summary) writeText(ctx, SUMMARY_KEY, summary);
    this.#summary = summary;
    for (const watcher of saved.watchers) if (isAwaited(watcher, saved)) ctx.resolveAwakeable(watcher.awakeable, true);
    saved.watchers = watchers;
    return true;
  }

  #summaryText(): string {
    return JSON.stringify({ ...summaryOf(this.#saved.run), format: FORMAT });
  }
}
