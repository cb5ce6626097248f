/** Plays a test's events, each by the road that the real one takes once it is past the gateway. */

import { openCallback } from "../engine/callbacks.ts";
import { prefixOf } from "../engine/place.ts";
import { viewOf } from "../engine/view.ts";
import { fileKey } from "../keepers/streams/waits.ts";
import type { Callback } from "../kinds/kind.ts";
import { type Definition, everyStepOf } from "../language/definition.ts";
import { barToAnswering, isOverride } from "../operations/permissions.ts";
import type { Gate, Vote } from "../protocol/gates.ts";
import { letter } from "../protocol/letters.ts";
import { type Delivery, signalLetter } from "../protocol/signals.ts";
import { type Appended, patternsFor } from "../protocol/streams.ts";
import { callbackPath } from "../protocol/webhooks.ts";
import type { VirtualRun } from "../simulation/virtual-run.ts";
import { asText, type Json, valueAt } from "../values/json.ts";
import { JsonSchema } from "../values/json-schema.ts";
import { lowerCased } from "./mocks.ts";
import type { ScriptedEvent } from "./schema.ts";
import { type Stage, TestFailure } from "./stage.ts";
import type { Cue } from "./suite.ts";
import { covers, type Target } from "./targets.ts";

type EventWith<Verb extends string> = Extract<ScriptedEvent, Record<Verb, unknown>>;

const SENDER = "tester";

export class Player {
  /** Those that have been sent, each with its place among the test's events. */
  readonly #signals: { run: string; name: string; index: number }[] = [];
  /** By gate. */
  readonly #unnamedVotes = new Map<string, number>();

  constructor(
    private readonly stage: Stage,
    private readonly run: VirtualRun,
  ) {}

  get #world() {
    return this.stage.simulation.world;
  }

  async play({ event, target, actor }: Cue, index: number): Promise<void> {
    await this.#pass(event.after);
    if ("signal" in event) return this.#signal(event, index);
    if ("emit" in event) return this.#emit(event);
    if ("cancel" in event) return this.#cancel(event);
    if ("callback" in event) return this.#callBack(event, target as Target);
    if ("resume" in event) return this.#resume(target as Target);
    return this.#vote(event, target as Target, actor);
  }

  /** A run holds a signal until it waits for it, so only its end shows which were never taken. */
  untakenSignals(): { index: number; message: string }[] {
    const heard = this.#world.delivered.flatMap(({ service, key, input }) =>
      service === "Mailbox" && valueAt(input as Json, ["heard"]) ? `${key} ${valueAt(input as Json, ["name"])}` : [],
    );
    return this.#signals.flatMap(({ run, name, index }) => {
      const at = heard.indexOf(`${run} ${name}`);
      if (at >= 0) heard.splice(at, 1);
      return at >= 0
        ? []
        : { index, message: `no step waited for the signal "${name}"${this.#waitsOn("signal", run)}` };
    });
  }

  /** The steps that an event may have been meant for, to end a message. */
  #waitsOn(form: "signal" | "event", run: string): string {
    const { state } = this.stage.simulation.runs.get(run) as VirtualRun;
    const { graph } = this.#world.definitions.get(state.hash) as Definition;
    const sites = everyStepOf(graph).flatMap(({ kind, site }) => (kind.form === form ? `"${site}"` : []));
    return sites.length ? ` (steps with on: ${form}: ${sites.slice(0, 5).join(", ")})` : "";
  }

  /** No further than the run's end, after which nothing takes an event. */
  async #pass(ms: number): Promise<void> {
    const until = this.#world.now + ms;
    while (!this.run.hasEnded && (await this.#world.step(until)));
    await this.#world.runFor(this.run.hasEnded ? 0 : until - this.#world.now);
  }

  /** What `find` gives for the first live run of the workflow that has it, now or as soon as one does. */
  async #await<Found>(workflow: string, find: (run: VirtualRun) => Found | undefined): Promise<Found | undefined> {
    return this.stage.advance(this.run, () => {
      for (const run of this.stage.runsOf(workflow)) {
        const found = run.hasEnded ? undefined : find(run);
        if (found !== undefined) return found;
      }
    });
  }

  #missed({ name, workflow, id }: Target): TestFailure {
    const { status } = viewOf(this.run.state).steps.find((step) => step.id === id) ?? {};
    const standing = status && workflow === this.run.state.workflow ? `: its status is ${status}` : "";
    return new TestFailure(`step "${name}" does not wait for this event${standing}`);
  }

  async #vote(
    event: EventWith<"approve"> | EventWith<"deny"> | EventWith<"answer">,
    target: Target,
    actor: Cue["actor"],
  ) {
    const found = await this.#await(target.workflow, (run) => {
      const gate = run.openGates.find(({ step }) => covers(target, step));
      return gate && { run, gate };
    });
    if (!found) throw this.#missed(target);
    const { run, gate } = found;
    const by = event.by ?? this.#someoneNew(gate);
    // Of someone who is no principal of the configuration, only the name is known.
    const bar = actor
      ? barToAnswering(actor, gate)
      : barToAnswering({ id: by, role: "operator", labels: {}, grants: [] }, { ...gate, to: null });
    if (bar) throw new TestFailure(`${by} may not answer step "${target.name}": ${bar}`);
    const signed = { by, at: run.now };
    const mismatch =
      "answer" in event && new JsonSchema(gate.schema ?? { type: "string" }).mismatch(event.value, "value");
    if (mismatch) throw new TestFailure(`step "${target.name}" refuses the answer: ${mismatch}`);
    const vote: Vote =
      "answer" in event
        ? { ...signed, type: "answer", answer: event.value, override: actor ? isOverride(actor, gate) : false }
        : { ...signed, type: "approve" in event ? "approve" : "deny", comment: event.comment };
    if (run.cast(gate.id, vote).type === "repeated")
      throw new TestFailure(`${by} has already approved step "${target.name}"; it needs someone else`);
  }

  #someoneNew({ id }: Gate): string {
    const votes = (this.#unnamedVotes.get(id) ?? 0) + 1;
    this.#unnamedVotes.set(id, votes);
    return votes > 1 ? `${SENDER}${votes}` : SENDER;
  }

  async #callBack({ body, headers }: EventWith<"callback">, target: Target): Promise<void> {
    const found = await this.#await(target.workflow, ({ state }) => {
      const definition = this.#world.definitions.get(state.hash) as Definition;
      for (const [scope, { steps }] of Object.entries(state.scopes)) {
        for (const { id, token } of steps) {
          const open =
            token && covers(target, prefixOf(scope) + id) && openCallback(definition, state, token, this.#world.now);
          if (open) return { open, path: callbackPath({ run: state.id, token }) };
        }
      }
    });
    if (!found) throw this.#missed(target);
    const { schema, outputOf } = target.step.callback as Callback;
    const mismatch = schema?.mismatch(body, "body");
    if (mismatch) throw new TestFailure(`step "${target.name}" refuses the call: ${mismatch}`);
    const { open, path } = found;
    const value = outputOf({
      method: "POST",
      path,
      query: {},
      headers: lowerCased(headers),
      body,
      raw_body: asText(body),
    });
    const verdict = { type: "heard", value } as const;
    if (!(await this.#world.call(letter("Wait", open.wait, "decide", { waiter: open.waiter, verdict, closes: true }))))
      throw this.#missed(target);
  }

  async #resume(target: Target): Promise<void> {
    const found = await this.#await(target.workflow, ({ state }) => {
      const pause = state.pauses?.find((pause) => pause.cause === "step" && covers(target, pause.step));
      return pause?.cause === "step"
        ? { wait: pause.wait, waiter: { run: state.id, ticket: pause.ticket } }
        : undefined;
    });
    if (!found) throw this.#missed(target);
    const verdict = { type: "heard", value: { by: SENDER, reason: null } } as const;
    await this.#world.call(letter("Wait", found.wait, "decide", { waiter: found.waiter, verdict }));
  }

  async #signal({ signal, payload, workflow = this.run.state.workflow }: EventWith<"signal">, index: number) {
    const run = await this.#await(workflow, ({ state }) => state.id);
    if (!run) throw new TestFailure(`no run of "${workflow}" is live to take the signal "${signal}"`);
    const delivery = await this.#world.call<Delivery>(signalLetter({ signal, payload, from: SENDER, run }));
    if ("message" in delivery) throw new TestFailure(delivery.message);
    this.#signals.push({ run, name: signal, index });
  }

  async #emit({ emit: stream, subject, data, correlation }: EventWith<"emit">): Promise<void> {
    // A stream holds nothing for a wait that begins later.
    const isAwaited = (pattern: string) => this.#world.states.get(`Stream/${stream}`)?.has(fileKey(pattern));
    if (!(await this.stage.advance(this.run, () => patternsFor(subject).find(isAwaited)))) {
      const hint = this.#waitsOn("event", this.run.state.id);
      throw new TestFailure(`no step waits for the event "${subject}" on the stream ${stream}${hint}`);
    }
    const id = `${SENDER}-${this.#world.delivered.length}`;
    const appended = await this.#world.call<Appended>(
      letter("Stream", stream, "append", { id, subject, data, correlation }),
    );
    if ("message" in appended) throw new TestFailure(appended.message);
  }

  async #cancel({ cancel }: EventWith<"cancel">): Promise<void> {
    if (this.run.hasEnded) throw new TestFailure("the run has ended, so it cannot be cancelled");
    await this.run.take({ type: "cancel", by: SENDER, reason: cancel === true ? null : cancel });
  }
}
