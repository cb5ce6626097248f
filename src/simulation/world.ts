/** Stands in for Restate: one clock, one queue of messages, and the keepers' state, all in memory. */
import type { Context, Keeper, PromiseContext } from "../keepers/keeper.ts";
import { KEEPERS } from "../keepers/registry.ts";
import type { Definition } from "../language/definition.ts";
import { recompile } from "../language/workflow.ts";
import { CATALOG_KEY, type Catalog } from "../protocol/catalog.ts";
import { type Letter, letter } from "../protocol/letters.ts";
import type { MemoryReader } from "../protocol/memory.ts";
import type { Json } from "../values/json.ts";

type Job = { id: string; at: number; yields: boolean; letter?: Letter; work(): Promise<unknown> };

/** As it would arrive over a wire. */
const copy = <Value>(value: Value): Value => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

export class World {
  /** What the keepers have logged. */
  readonly log: string[] = [];
  /** Each letter that has been delivered, in order. */
  readonly delivered: Letter[] = [];
  /** By `<service>/<key>`, and then by name. */
  readonly states = new Map<string, Map<string, unknown>>();
  readonly definitions = new Map<string, Definition>();
  readonly #keepers = new Map<string, Keeper>(KEEPERS.map((keeper) => [keeper.name, keeper]));
  /** Soonest first, and in the order of sending among equals. */
  #jobs: Job[] = [];
  #jobsMade = 0;

  constructor(
    public now: number,
    /** Handles the letters for runs and their effects, which are not keepers. */
    private readonly deliverToRun: (letter: Letter) => Promise<unknown>,
  ) {}

  catalog = (): Promise<Catalog> => this.#handle(letter("Catalog", CATALOG_KEY, "read", null)) as Promise<Catalog>;

  readMemory: MemoryReader = (key) => this.call(letter("Memory", key, "get", null));

  async call<Reply>(sent: Letter): Promise<Reply> {
    this.delivered.push(sent);
    return (await this.#handle(sent)) as Reply;
  }

  send(sent: Letter, at = this.now): string {
    const asSent = copy(sent);
    return this.schedule(at, () => this.call(asSent), false, asSent);
  }

  /** A call that, as on Restate, does not overtake the letters in the same key's queue. Shared handlers have none. */
  async callInTurn<Reply>(sent: Letter): Promise<Reply> {
    const keeper = this.#keepers.get(sent.service);
    const isAhead = ({ at, letter }: Job): boolean =>
      at <= this.now &&
      keeper !== undefined &&
      letter?.service === keeper.name &&
      letter.key === sent.key &&
      !keeper.shared?.includes(letter.handler);
    for (const job of this.#jobs.filter(isAhead)) {
      this.cancel(job.id);
      await job.work();
    }
    return this.call(sent);
  }

  /** A job that `yields` goes after the others of its moment. */
  schedule(when: number, work: Job["work"], yields = false, letter?: Letter): string {
    const job = { id: String(++this.#jobsMade), at: Math.max(when, this.now), yields, letter, work };
    const before = this.#jobs.findLastIndex(
      (other) => other.at < job.at || (other.at === job.at && (yields || !other.yields)),
    );
    this.#jobs.splice(before + 1, 0, job);
    return job.id;
  }

  cancel(id: string | undefined): void {
    const index = this.#jobs.findIndex((job) => job.id === id);
    if (index >= 0) this.#jobs.splice(index, 1);
  }

  /** Does the next job, if one is due by `until`. */
  async step(until = Number.POSITIVE_INFINITY): Promise<boolean> {
    const [job] = this.#jobs;
    if (!job || job.at > until) return false;
    // Patrols go on for as long as a run is queued, and never find anything here.
    if (until === Number.POSITIVE_INFINITY && this.#jobs.every(({ letter }) => letter?.handler === "patrol"))
      return false;
    this.#jobs.shift();
    this.now = Math.max(this.now, job.at);
    await job.work();
    return true;
  }

  async runFor(ms: number): Promise<void> {
    const until = this.now + ms;
    while (await this.step(until));
    this.now = until;
  }

  async #handle(sent: Letter): Promise<unknown> {
    const { service, key = "", handler, input } = sent;
    if (service === "Run" || service === "Effect") return copy(await this.deliverToRun(copy(sent)));
    if (service === "Definition") return void this.definitions.set(key, recompile(input as Json, key));
    // No server is asked here, so a watch never hears anything.
    if (service === "Courier") return null;
    const handle = this.#keepers.get(service)?.handlers[handler];
    if (!handle) throw new Error(`there is no handler ${service}.${handler} on the virtual clock`);
    return copy(await handle(this.#contextOf(service, key), copy(input) as never));
  }

  #contextOf(service: string, key: string): Context & PromiseContext {
    const state = this.states.get(`${service}/${key}`) ?? new Map<string, unknown>();
    this.states.set(`${service}/${key}`, state);
    const read = <Value>(name: string): Value | null => copy(state.get(name) ?? null) as Value | null;
    const send: Context["send"] = (sent, at) => {
      const id = this.send(sent, at);
      return { id: async () => id };
    };
    return {
      key,
      get: async <Value>(name: string) => read<Value>(name),
      getAll: async <Value>(names: string[]) => names.map(read<Value>),
      names: async () => [...state.keys()],
      set: (name, value) => void state.set(name, copy(value)),
      clear: (name) => void state.delete(name),
      clearAll: () => state.clear(),
      once: async (read) => copy(await read({ now: this.now, catalog: this.catalog })),
      definition: async (hash) => this.definitions.get(hash) as Definition,
      call: (service, key, handler, input) => this.callInTurn(letter(service, key, handler, input)),
      callAll: async <Reply>(letters: Letter[]) => {
        const replies: Reply[] = [];
        for (const one of letters) replies.push(await this.call(one));
        return replies;
      },
      send,
      sendExactly: send,
      cancel: (id) => this.cancel(id),
      log: (level, message) => void this.log.push(`${level}: ${message}`),
      claim: async <Value>(name: string, value: Value) => read<Value>(name) ?? void state.set(name, copy(value)),
      peek: async <Value>(name: string) => read<Value>(name) ?? undefined,
    };
  }
}
