/** What a slice leaves under way when it ends: effects, open gates and at most one alarm. */
import * as restate from "@restatedev/restate-sdk";
import type { CallRequest } from "../src/protocol/calls.ts";
import { FORMAT } from "../src/protocol/format.ts";
import { type Gate, withoutQuestion } from "../src/protocol/gates.ts";
import type { OpenGates } from "../src/restate/open-gates.ts";
import { SEND_GRAIN_MS } from "./alarm.ts";
import type { Peers } from "./handlers.ts";
import { closedGateKey, openGateKey, type Saved } from "./records.ts";

/** A wait this short sleeps its last second, as an alarm does. */
const EXACT_WAIT_MS = 60_000;

export class Errands {
  /** Effects whose invocation ids are not known yet. They are awaited together, to spare round trips. */
  readonly #sent = new Map<string, restate.InvocationHandle>();
  readonly #closing: Promise<Gate>[] = [];

  constructor(
    private readonly ctx: restate.ObjectContext,
    private readonly peers: Peers,
    private readonly saved: Saved,
    private readonly openGates?: OpenGates,
  ) {}

  sendEffect(request: CallRequest, detached: boolean): void {
    this.#sent.set(request.ticket, this.peers.send("Effect", undefined, "call", { request, detached }));
  }

  async learnEffectIds(): Promise<void> {
    for (const [ticket, { invocationId }] of this.#sent) this.saved.effects[ticket] = await invocationId;
    this.#sent.clear();
  }

  cancelEffect(ticket: string): void {
    this.#cancel(this.saved.effects[ticket]);
    delete this.saved.effects[ticket];
  }

  openGate(gate: Gate): void {
    this.ctx.set(openGateKey(gate.id), { ...gate, format: FORMAT });
    this.openGates?.add(gate);
  }

  async expireGate(id: string): Promise<void> {
    this.#cast(await this.#readGate(id), "timeout");
  }

  /** A decided gate takes no more ballots, so the run's next call need not wait for its record. */
  async closeGate(id: string, decided: boolean): Promise<void> {
    this.openGates?.remove(id);
    const reading = this.#readGate(id);
    this.#closing.push(reading);
    if (decided) return;
    this.#cast(await reading, "withdrawn");
    await this.fileClosedGates();
  }

  async fileClosedGates(): Promise<void> {
    for (const reading of this.#closing.splice(0)) {
      const gate = await reading;
      this.ctx.set(closedGateKey(gate.id), withoutQuestion(gate));
      this.ctx.clear(openGateKey(gate.id));
    }
  }

  async setAlarm(at: number | undefined, now: number): Promise<void> {
    const { saved } = this;
    if (at === saved.alarm?.at) return;
    this.dropAlarm();
    if (at !== undefined) saved.alarm = { at, invocation: await this.#sendAlarm(at, at - now).invocationId };
  }

  dropAlarm(): void {
    this.#cancel(this.saved.alarm?.invocation);
    delete this.saved.alarm;
  }

  #sendAlarm(at: number, inMs: number): restate.InvocationHandle {
    const { key } = this.ctx;
    if (inMs > EXACT_WAIT_MS) return this.peers.send("Run", key, "event", { type: "alarm", at }, at);
    return this.peers.send("Run", key, "ring", { at }, inMs > SEND_GRAIN_MS ? at - SEND_GRAIN_MS : undefined);
  }

  #cancel(invocation: string | undefined): void {
    if (invocation) this.ctx.cancel(restate.InvocationIdParser.fromString(invocation));
  }

  #readGate(id: string): Promise<Gate> {
    return this.ctx.get<Gate>(openGateKey(id)) as Promise<Gate>;
  }

  #cast({ id, run, ticket, required, deadlineAt }: Gate, type: "timeout" | "withdrawn"): void {
    this.peers.send("Gate", id, "cast", { run, ticket, required, deadlineAt, ballot: { type } });
  }
}
