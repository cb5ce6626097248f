import { Meter } from "../../src/expressions/expression.ts";
import { type Placement, Template } from "../../src/expressions/template.ts";
import type { Json, JsonObject } from "../../src/values/json.ts";

export const NOW = Date.UTC(2027, 0, 15, 12);

/** Compiles and renders a value by itself, with the clock at `NOW`. */
export async function render(value: Json, names: JsonObject = {}, placement: Placement = "text"): Promise<unknown> {
  const template = new Template(value, {
    placementAt: () => placement,
    onError(message) {
      throw new Error(message);
    },
  });
  return template.render({ names, now: NOW, meter: new Meter(), random: () => 0.25 });
}

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);
