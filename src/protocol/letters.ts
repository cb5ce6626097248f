/** A message for a handler, as data: kinds write letters, a run may keep one for later, and a driver posts it. */
import type { Json } from "../values/json.ts";
import type { HandlerName, InputOf, ServiceName } from "./services.ts";

export type Letter = { service: ServiceName; key?: string; handler: string; input: unknown };

/** One attempt of a step that waits. */
export type Waiter = { run: string; ticket: string };

/** A service without keys takes `undefined` for one. */
export const letter = <Service extends ServiceName, Handler extends HandlerName<Service>>(
  service: Service,
  key: string | undefined,
  handler: Handler,
  input: InputOf<Service, Handler>,
): Letter => ({ service, key, handler, input });

type WithoutValue<Input> = Input extends { value: unknown } ? Omit<Input, "value"> : never;

/** A letter whose `value` someone else fills in, as a run does with its ending. */
export const blank = <Service extends ServiceName, Handler extends HandlerName<Service>>(
  service: Service,
  key: string | undefined,
  handler: Handler,
  input: WithoutValue<InputOf<Service, Handler>>,
): Letter => ({ service, key, handler, input });

export const filled = (blank: Letter, value: Json): Letter => ({
  ...blank,
  input: { ...(blank.input as object), value },
});

/** The blank that, once filled, is heard by a step that waits. */
export const replyTo = ({ run, ticket }: Waiter): Letter => blank("Run", run, "event", { type: "heard", ticket });
