/** Ties handlers and their callers to `protocol/services.ts`, and to the format of their messages. */
import * as restate from "@restatedev/restate-sdk";
import type { Outside } from "../src/keepers/keeper.ts";
import type { OutboundSettings } from "../src/outbound/perform.ts";
import { checkFormat, type Message, messageWith } from "../src/protocol/format.ts";
import type { Letter } from "../src/protocol/letters.ts";
import type { HandlerName, InputOf, OutputOf, ServiceName } from "../src/protocol/services.ts";
import type { RestateClient } from "../src/restate/client.ts";
import type { OpenGates } from "../src/restate/open-gates.ts";
import type { Store } from "../src/restate/store.ts";
import type { Telemetry } from "../src/telemetry/telemetry.ts";
import { isMismatched, redo } from "./redo.ts";
import { json } from "./serde.ts";

/** What the services get from the process that hosts them. */
export interface Host {
  restate: RestateClient;
  store: Store;
  telemetry: Telemetry;
  /** It changes with a reload, so a handler may read it only inside `ctx.run`. */
  outbound(): OutboundSettings;
  /** So is this. */
  catalog: Outside["catalog"];
  /** Other processes may serve the same services. */
  replicated: boolean;
  /** Only where no other process can. */
  openGates?: OpenGates;
  /** For the contract tests: suspend and replay at every await, and make every call on one path. */
  forced?: { replay?: boolean; path?: "quick" | "effect" };
}

export type Handle<Context, Input, Output> = (ctx: Context, input: Input) => Promise<Output>;

/** Checks the format of a handler's message, and gives it the body. */
export const opening =
  <Context extends restate.Context, Input, Output>(
    handle: Handle<Context, Input, Output>,
  ): Handle<Context, Message<Input>, Output> =>
  async (ctx, message) => {
    checkFormat(message);
    return isMismatched(ctx) ? redo(ctx, (anew) => handle(anew, message.body)) : handle(ctx, message.body);
  };

type Options = restate.ObjectHandlerOpts<never, never> | { output: typeof restate.serde.binary };
export type ObjectHandler<Input, Output> = { readonly takes?: (input: Input) => Output };

/** A handler that changes nothing may be called twice, so Restate need not keep its reply. */
export const READS = { idempotencyRetention: 0 };

export const exclusive = <Input, Output>(
  handle: Handle<restate.ObjectContext, Input, Output>,
  options: Options = {},
): ObjectHandler<Input, Output> => restate.handlers.object.exclusive(options as object, opening(handle)) as object;

/** For a handler that only reads, or that the ingress cannot call. */
export const shared = <Input, Output>(
  handle: Handle<restate.ObjectSharedContext, Input, Output>,
  options: Options = {},
): ObjectHandler<Input, Output> =>
  restate.handlers.object.shared({ ...READS, ...options } as object, opening(handle)) as object;

export const defineObject = <Service extends ServiceName>(
  host: Host,
  service: Service,
  handlers: { [Handler in HandlerName<Service>]: ObjectHandler<InputOf<Service, Handler>, OutputOf<Service, Handler>> },
  options: restate.ObjectOptions = {},
): restate.VirtualObjectDefinition<string, unknown> =>
  restate.object({ name: host.restate.prefix + service, handlers: handlers as object, options });

/** One handler's way to the others. */
export class Peers {
  constructor(
    private readonly ctx: restate.Context,
    private readonly host: Host,
  ) {}

  ask<Reply>(letter: Letter): restate.RestatePromise<Reply> {
    return this.ctx.genericCall({ ...this.#target(letter), outputSerde: json as restate.Serde<Reply> });
  }

  /** One way; with `at`, not before that time. Replay does not compare the delay, so the real clock may give it. */
  post(letter: Letter, at?: number): restate.InvocationHandle {
    const delay = at === undefined ? undefined : Math.max(1, at - Date.now());
    return this.ctx.genericSend({ ...this.#target(letter), delay });
  }

  /** Whoever calls its handler with the same key gets the reply to this letter, which is taken once. */
  postKeyed(letter: Letter, idempotencyKey: string): restate.InvocationHandle {
    return this.ctx.genericSend({ ...this.#target(letter), idempotencyKey });
  }

  send<Service extends ServiceName, Handler extends HandlerName<Service>>(
    service: Service,
    key: string | undefined,
    handler: Handler,
    input: InputOf<Service, Handler>,
    at?: number,
  ): restate.InvocationHandle {
    return this.post({ service, key, handler, input }, at);
  }

  #target({ service, key, handler: method, input }: Letter) {
    return {
      service: this.host.restate.prefix + service,
      key,
      method,
      parameter: messageWith(input),
      inputSerde: json,
    };
  }
}
