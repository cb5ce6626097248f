/** The operations of CEL's functions, where they grow with the operands. */
import type { CelFunc, CelList, CelValue } from "@bufbuild/cel";
import { cel } from "../values/libraries.ts";
import { searchCost } from "../values/work.ts";
import { MAX_EXPRESSION_OPERATIONS, type Meter } from "./expression.ts";

const isText = (value: unknown): value is string | Uint8Array =>
  typeof value === "string" || value instanceof Uint8Array;

/** For one pass over a value's own characters or elements. To pass over a map, its keys are listed first. */
export function spendOnScan(value: CelValue, meter: Meter, slowness = 1): void {
  if (isText(value)) meter.spend((value.length * slowness) / 256);
  else if (cel().isCelList(value)) meter.spend(value.size / 8);
  else if (cel().isCelMap(value)) meter.spend(value.size);
}

/** For a visit to every part of a value. It stops counting past the limit, since parts may repeat without bound. */
export function weightOf(value: CelValue): number {
  let weight = 0;
  function visit(part: CelValue): void {
    weight += 1 / 4 + (isText(part) ? part.length / 256 : 0);
    if (typeof part !== "object" || weight > MAX_EXPRESSION_OPERATIONS) return;
    if (cel().isCelList(part)) for (const element of part) visit(element);
    else if (cel().isCelMap(part))
      for (const [, child] of part) {
        weight += 1 / 2;
        visit(child);
      }
  }
  visit(value);
  return weight;
}

/** Is given the target, if there is one, and then the arguments. */
type Toll = (meter: Meter, ...operands: never[]) => void;

const byCharacter: Toll = (meter, text: string) => meter.spend(text.length / 8);
const search: Toll = (meter, text: string, needle: string) => meter.spend(searchCost(text, needle));
/** Each piece is a value of its own. */
const cut: Toll = (meter, text: string, needle: string) =>
  meter.spend(searchCost(text, needle) + text.length / (needle ? 32 : 8));
const number: Toll = (meter, text: unknown) => meter.spend(typeof text === "string" ? text.length ** 2 / 4096 : 0);

const zoned: Toll = (meter, _time, zone?: string) => {
  if (zone === undefined) return;
  meter.spend(100, `zone ${zone}`);
  meter.spend(8);
};

const TOLLS: Record<string, Toll> = {
  ...{ lowerAscii: byCharacter, upperAscii: byCharacter, "strings.quote": byCharacter },
  ...{ contains: search, indexOf: search, lastIndexOf: search, split: cut, replace: cut, int: number, uint: number },
  format(meter, picture: string, values: CelList) {
    const rounded = picture.match(/%\.\d*f/g)?.length ?? 0;
    meter.spend(picture.length / 8 + weightOf(values) * 4 + rounded * 50);
  },
  "@in"(meter, needle: CelValue, haystack: CelValue) {
    if (!cel().isCelList(haystack)) return;
    meter.spend(haystack.size / 8);
    // A comparison ends with the smaller of its two values.
    const weight = weightOf(needle);
    if (weight > 1) meter.spend(Math.min(weight * haystack.size, weightOf(haystack)));
  },
};

const tollOf = ({ name }: CelFunc): Toll | undefined => TOLLS[name] ?? (name.startsWith("get") ? zoned : undefined);

/** The same functions, but each that has a toll pays it before it works. */
export function tolled(funcs: Iterable<CelFunc>, meter: () => Meter): CelFunc[] {
  const { celFunc, celMethod, isCelError } = cel();
  return [...funcs].map((func) => {
    const toll = tollOf(func);
    if (!toll) return func;
    function implementation(this: CelValue | undefined, ...args: CelValue[]): never {
      toll?.(meter(), ...((func.target ? [this, ...args] : args) as never[]));
      const result = func.call(0, func.target && this, args);
      if (!isCelError(result)) return result as never;
      // Some fail slowly, and CEL may go on to the next element.
      meter().spend(50);
      throw result;
    }
    const { name, target, result } = func;
    return target
      ? celMethod(name, target, func.arguments, result, implementation)
      : celFunc(name, func.arguments, result, implementation);
  });
}
