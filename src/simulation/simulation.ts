/** A deployment on a virtual clock, with no server: calls are answered by a function, and waiting takes no time. */

import { openCallback } from "../engine/callbacks.ts";
import { planRetry } from "../engine/retrying/plan.ts";
import { summaryOf, viewOf } from "../engine/view.ts";
import type { Definition } from "../language/definition.ts";
import { payloadByHand, prepareStart } from "../language/starts.ts";
import type { CallRequest, CallResult } from "../protocol/calls.ts";
import { CATALOG_KEY, type Catalog } from "../protocol/catalog.ts";
import { filled, type Letter, letter } from "../protocol/letters.ts";
import type { Principal } from "../protocol/principals.ts";
import type { RunEvent, RunSettings, StartRequest } from "../protocol/runs.ts";
import type { Json } from "../values/json.ts";
import { readerOf, VirtualRun } from "./virtual-run.ts";
import { World } from "./world.ts";

export type Answer = { result: CallResult; delayMs?: number };

export interface SimulationOptions {
  answer(request: CallRequest, now: number): Answer | Promise<Answer>;
  now?: number;
  settings?: Partial<RunSettings>;
  streams?: Catalog["streams"];
  toolServers?: Catalog["toolServers"];
  subagents?: Catalog["subagents"];
  /** Asked after each event: save the run, and go on from what was saved? The engine's own saves always happen. */
  restores?(): boolean;
}

export interface Order {
  inputs?: Json;
  /** The id of the start that fires; the first one by default. */
  start?: string;
  /** What the start's trigger would give. Without it, the start is fired by hand. */
  payload?: Json;
  id?: string;
  principal?: string;
  /** What the principal is. Without it, it has the least rights. */
  actor?: Principal;
  /** That of the message that starts it. */
  conversation?: string;
}

const SETTINGS: RunSettings = {
  instance: "virtual",
  maxSteps: 1_000_000,
  inlineMaxBytes: 65_536,
  fanOut: 8,
  urls: { gateway: "http://stepwell.test", webhooks: "http://stepwell.test" },
};

export class Simulation {
  readonly world: World;
  readonly settings: RunSettings;
  /** Oldest first. */
  readonly runs = new Map<string, VirtualRun>();

  constructor(readonly options: SimulationOptions) {
    this.settings = { ...SETTINGS, ...options.settings };
    this.world = new World(options.now ?? Date.now(), (sent) => this.#deliver(sent));
  }

  /** Makes these the configuration's workflows, and arms them unless told not to. */
  async configure(definitions: Definition[], arms = true): Promise<void> {
    const { world, settings } = this;
    const { streams, toolServers, subagents } = this.options;
    for (const definition of definitions) world.definitions.set(definition.hash, definition);
    const entries = definitions.map(({ name, hash, armed }) => ({ name, hash, armed: arms && armed, file: name }));
    const applied = { revision: 0, settings, entries, streams, toolServers, subagents, restarted: false };
    await world.call(letter("Catalog", CATALOG_KEY, "apply", applied));
  }

  /** Starts a run by hand. Throws where a server would make no run. */
  async start(definition: Definition, order: Order = {}): Promise<VirtualRun> {
    const { world, settings, runs } = this;
    const { id = runs.size ? `virtual${runs.size + 1}` : "virtual", principal = null, actor, inputs: given } = order;
    const start = definition.starts.find((step) => step.id === (order.start ?? step.id));
    if (!start) throw new Error(`workflow "${definition.name}" has no start "${order.start}"`);
    const { now } = world;
    const { conversation } = order;
    const payload = order.payload ?? payloadByHand(start, { id, principal, actor, conversation }, now, given);
    const prepared = await prepareStart(definition, { start, payload, given, instance: settings.instance, now });
    const run = await this.#create({
      id,
      hash: definition.hash,
      start: start.id,
      payload,
      principal,
      actor,
      conversation,
      settings,
      ...prepared,
    });
    if (run.turnedAway) throw new Error(run.turnedAway.message);
    return run;
  }

  /** On the run's own definition, unless another of the deployment's is given. Throws where a server would refuse. */
  async retry(ended: VirtualRun, { from, latest }: { from?: string; latest?: Definition } = {}): Promise<VirtualRun> {
    const { state, history, pages } = ended;
    const definition = this.world.definitions.get(state.hash) as Definition;
    const by: Principal = { id: "operator", role: "operator", labels: {}, grants: [] };
    const order = {
      id: `virtual${this.runs.size + 1}`,
      hash: (latest ?? definition).hash,
      from,
      by,
      settings: this.settings,
    };
    const plan = await planRetry(
      { run: state, definition, history, readPage: readerOf(pages) },
      latest ?? definition,
      order,
    );
    if ("refused" in plan) throw new Error(plan.message);
    const copies = plan.bequest.copies.map((page) => [page, pages.get(page) as string] as const);
    const run = await this.#create(plan.request, new Map([...copies, ...plan.bequest.pages]));
    if (run.turnedAway) throw new Error(run.turnedAway.message);
    state.retriedAs = order.id;
    return run;
  }

  async #create(request: StartRequest, pages?: Map<string, string>): Promise<VirtualRun> {
    const run = await VirtualRun.start(this.world.definitions.get(request.hash) as Definition, request, this, pages);
    this.runs.set(request.id, run);
    await run.take({ type: "continue" });
    if (run.turnedAway) this.runs.delete(request.id);
    return run;
  }

  /** The handlers of `Run` that keepers use. */
  async #deliver({ key = "", handler, input }: Letter): Promise<unknown> {
    const run = this.runs.get(key);
    switch (handler) {
      case "start": {
        const { turnedAway, state } = run ?? (await this.#create(input as StartRequest));
        return turnedAway ?? viewOf(state);
      }
      // An `Effect` whose result nobody awaits.
      case "call":
        this.options.answer((input as { request: CallRequest }).request, this.world.now);
        return null;
      // Nothing can be killed here.
      case "audit":
        return null;
      case "event": {
        const event = input as RunEvent;
        if (run) await run.take(event);
        else if (event.type === "subscribe") this.world.send(filled(event.blank, null));
        return null;
      }
      case "summary":
        return run ? summaryOf(run.state) : null;
      case "view":
        return run ? viewOf(run.state) : null;
      case "callback": {
        const { token } = input as { token: string };
        const definition = run && this.world.definitions.get(run.state.hash);
        return run && definition ? openCallback(definition, run.state, token, this.world.now) : null;
      }
      default:
        throw new Error(`there is no handler Run.${handler} on the virtual clock`);
    }
  }
}
