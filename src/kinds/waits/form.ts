/** A form of `wait` is a kind in all but its name: it has its own fields and behaviour, and `on` chooses it. */
import { z } from "zod";
import { stepId } from "../fields.ts";
import type { Kind } from "../kind.ts";

type Shape = Record<string, z.ZodType>;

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
  routes: ({ on_timeout: target }) => (typeof target === "string" ? [{ target, path: ["on_timeout"] }] : []),
});
