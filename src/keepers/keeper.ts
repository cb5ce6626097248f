/**
 * A keeper holds what outlives or lies between runs: the catalog, a trigger, a queue. It is written once, against
 * `Context`, and runs both as a Restate service and on the virtual clock.
 *
 * 1. A handler is replayed after a crash, so it depends only on its input, its state and what `once` gave it.
 * 2. It awaits one thing at a time; `getAll` and `callAll` are for several.
 * 3. It calls a run's exclusive handlers only if no slice ever waits for it. Otherwise it sends.
 * 4. It answers bad input with a value. What it throws is retried for ever.
 */
import type { Definition } from "../language/definition.ts";
import type { Catalog } from "../protocol/catalog.ts";
import type { Letter } from "../protocol/letters.ts";
import type { HandlerName, InputOf, OutputOf, ServiceName } from "../protocol/services.ts";

/** What may differ on a replay, and so is read only inside `once`. */
export interface Outside {
  now: number;
  /** Up to a second old, unless `fresh`. */
  catalog(options?: { fresh?: boolean }): Promise<Catalog>;
}

export interface Sent {
  /** What `cancel` takes. It costs a round trip. */
  id(): Promise<string>;
}

/** For a handler that runs beside the others of its key. */
export interface SharedContext {
  key: string;
  get<Value>(name: string): Promise<Value | null>;
  getAll<Value>(names: string[]): Promise<(Value | null)[]>;
  names(): Promise<string[]>;
  /** Journals what `read` gives, as JSON. */
  once<Value>(read: (outside: Outside) => Value | Promise<Value>): Promise<Value>;
  definition(hash: string): Promise<Definition>;
  call<Service extends ServiceName, Handler extends HandlerName<Service>>(
    service: Service,
    key: string | undefined,
    handler: Handler,
    input: InputOf<Service, Handler>,
  ): Promise<OutputOf<Service, Handler>>;
  callAll<Reply>(letters: Letter[]): Promise<Reply[]>;
  /** One way; with `at`, not before that time. Letters from one handler to one key arrive in order. */
  send(letter: Letter, at?: number): Sent;
  /** `send` may be a second late. This is not, for one more invocation. `now` is the time that `once` last gave. */
  sendExactly(letter: Letter, at: number, now: number): Sent;
  cancel(id: string): void;
  /** A replay does not repeat it. `fields` go beside the message, for programs. */
  log(level: "info" | "warn" | "error", message: string, fields?: object): void;
}

/** For a handler that has its key to itself. */
export interface Context extends SharedContext {
  set(name: string, value: unknown): void;
  clear(name: string): void;
  clearAll(): void;
}

export interface PromiseContext extends SharedContext {
  /** Resolves the durable promise, or gives the value that it already has. */
  claim<Value>(name: string, value: Value): Promise<Value | undefined>;
  peek<Value>(name: string): Promise<Value | undefined>;
}

type Handlers<Service extends ServiceName, Given> = {
  [Handler in HandlerName<Service>]: (
    ctx: Given,
    input: InputOf<Service, Handler>,
  ) => Promise<OutputOf<Service, Handler>>;
};

interface Options {
  /** It is called through the ingress, or these of an object's handlers are. Otherwise only other handlers can. */
  exposed?: boolean | string[];
}

export interface Keeper extends Options {
  name: ServiceName;
  shape: "object" | "stateless" | "promises";
  handlers: Record<string, (ctx: Context & PromiseContext, input: never) => Promise<unknown>>;
  shared?: string[];
  reads?: string[];
  small?: boolean;
}

/**
 * `shared` handlers write no state. `reads` are the exposed ones that change nothing at all, so no reply of theirs is
 * kept. A `small` state comes whole with each call, which spares its reads a round trip.
 */
export const defineObject = <Service extends ServiceName>(
  name: Service,
  handlers: Handlers<NoInfer<Service>, Context>,
  options: Options & { shared?: HandlerName<Service>[]; reads?: HandlerName<Service>[]; small?: boolean } = {},
): Keeper => ({ name, shape: "object", handlers, ...options });

/** It has no keys, so any number of its handlers run at once. */
export const defineStateless = <Service extends ServiceName>(
  name: Service,
  handlers: Handlers<NoInfer<Service>, Omit<SharedContext, "key" | "get" | "getAll" | "names">>,
  options: Options = {},
): Keeper => ({ name, shape: "stateless", handlers, ...options });

/** It holds only durable promises, and deletes them an hour after its `run` handler. */
export const definePromises = <Service extends ServiceName>(
  name: Service,
  handlers: Handlers<NoInfer<Service>, PromiseContext>,
  options: Options = {},
): Keeper => ({ name, shape: "promises", handlers, ...options });
