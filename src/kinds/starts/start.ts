/** A start is a kind that never begins: `language/starts.ts` renders its `inputs` before there is a run. */
import { z } from "zod";
import { json } from "../../values/shapes.ts";
import { failForGood, type Kind, type Shape } from "../kind.ts";

export const inputs = z.record(z.string(), json).optional();

export const defineStart = <Literals extends Shape = Record<never, never>>(
  start: Omit<Kind<Shape, Literals>, "group" | "begin">,
): Kind => ({
  group: "start",
  fields: { inputs },
  ...(start as unknown as Omit<Kind, "group" | "begin">),
  begin: () => failForGood("a start fires, and cannot be run as a step"),
});
