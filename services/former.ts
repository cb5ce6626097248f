/**
 * What an invocation did before it was redone. A replay finds an entry by its place; this finds it by what it is:
 * a letter by its address and text, a promise by its name, and a `ctx.run` by its name and its turn among those.
 */
import * as restate from "@restatedev/restate-sdk";
import { json } from "./serde.ts";

export type AnyContext = restate.ObjectContext & restate.WorkflowSharedContext;

type Address = { service: string; key?: string; method: string };
type Posted = Address & { parameter: Uint8Array; idempotencyKey?: string };
type Pending = restate.RestatePromise<Uint8Array>;

const { binary } = restate.serde;
const formers = new WeakMap<object, Former>();

/** An effect is known by its ticket alone, so that it is not sent twice even if this build words its call anew. */
function identityOf({ service, key, method }: Address, message: unknown): string {
  const ticket = (message as { body?: { request?: { ticket?: string } } }).body?.request?.ticket;
  return JSON.stringify([service, key, method, (service.endsWith("Effect") && ticket) || message]);
}

const decoding = <Value>(pending: Pending, serde = json as restate.Serde<Value>): restate.RestatePromise<Value> =>
  pending.map((bytes, failure) => {
    if (failure) throw failure;
    return serde.deserialize(bytes as Uint8Array);
  });

/** Each item is taken once, and those of one key in their order. */
class Shelves<Item> {
  readonly #items = new Map<string, Item[]>();

  get isEmpty(): boolean {
    return [...this.#items.values()].every(({ length }) => !length);
  }

  of(key: string): Item[] {
    return this.#items.get(key) ?? (this.#items.set(key, []).get(key) as Item[]);
  }
}

/** Its methods give a former command again, and keep what came of it. */
export class Former {
  readonly #calls = new Shelves<Pending>();
  readonly #sends = new Shelves<restate.InvocationHandle>();
  readonly #resolutions = new Shelves<Promise<void>>();
  readonly #runs = new Shelves<{ pending: Pending; result: Uint8Array }>();

  constructor(private readonly ctx: AnyContext) {}

  /** For a caller that matches the results of this name by itself. There are none, unless `ctx` is being redone. */
  static takeResults<Value>(ctx: restate.Context, name: string): Value[] {
    const former = formers.get(ctx);
    const runs = former ? former.#runs.of(name).splice(0) : [];
    return runs.map(({ result }) => json.deserialize(result) as Value);
  }

  /** The former build has posted a letter that this one has not come to yet. */
  static isAhead(ctx: restate.Context): boolean {
    const former = formers.get(ctx);
    return former !== undefined && !(former.#calls.isEmpty && former.#sends.isEmpty);
  }

  call(letter: Posted): void {
    this.#calls.of(identityOf(letter, json.deserialize(letter.parameter))).push(this.ctx.genericCall(letter));
  }

  send(letter: Posted): void {
    this.#sends.of(identityOf(letter, json.deserialize(letter.parameter))).push(this.ctx.genericSend(letter));
  }

  resolve(name: string, value: Uint8Array | undefined): void {
    this.#resolutions.of(name).push(this.ctx.promise(name, binary).resolve(value));
  }

  /** One with no result is never awaited, and so never executed. */
  run(name: string, result: Uint8Array | undefined): void {
    const pending = this.ctx.run<Uint8Array>(name, () => new Uint8Array(), { serde: binary });
    if (result) this.#runs.of(name).push({ pending, result });
  }

  /** The invocation's context, but for what has been done already. */
  context(): AnyContext {
    const { ctx } = this;
    const overrides = {
      genericCall: (call: restate.GenericCall<unknown, unknown>) => {
        const pending = this.#calls.of(identityOf(call, call.parameter)).shift();
        return pending ? decoding(pending, call.outputSerde) : ctx.genericCall(call);
      },
      genericSend: (send: restate.GenericSend<unknown>) =>
        this.#sends.of(identityOf(send, send.parameter)).shift() ?? ctx.genericSend(send),
      promise: (name: string) =>
        Object.assign(ctx.promise(name), {
          resolve: (value: unknown) => this.#resolutions.of(name).shift() ?? ctx.promise(name).resolve(value),
        }),
      run: (...given: [string, restate.RunAction<unknown>, restate.RunOptions<unknown>]) => {
        const [name, , options] = given;
        const { pending } = this.#runs.of(typeof name === "string" ? name : "").shift() ?? {};
        return pending ? decoding(pending, options?.serde) : ctx.run(...given);
      },
      date: { now: () => context.run(() => Date.now()) },
    };
    // The SDK combines only the promises of one context, so the other methods must see the real one as `this`.
    const context: AnyContext = new Proxy(ctx, {
      get(_, name) {
        const member = Reflect.get(overrides, name) ?? Reflect.get(ctx, name);
        return typeof member === "function" ? member.bind(ctx) : member;
      },
    });
    formers.set(context, this);
    return context;
  }
}
