/** A form of `wait` is a kind in all but its name: it has its own fields and behaviour, and `on` chooses it. */
import { z } from "zod";
import { routeAt, stepId } from "../fields.ts";
import type { Kind, Shape } from "../kind.ts";

export const defineForm = <
  Fields extends Shape = Record<never, never>,
  Literals extends Shape = Record<never, never>,
  Memo = null,
>(
  on: string,
  form: Omit<Kind<Fields, Literals, Memo>, "name" | "form" | "group" | "routes">,
): Kind => ({
  ...(form as unknown as Kind),
  name: "wait",
  form: on,
  group: "wait",
  literals: { on: z.literal(on), on_timeout: stepId.optional(), ...form.literals },
  routes: ({ on_timeout }) => routeAt("on_timeout", on_timeout),
});
