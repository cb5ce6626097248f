/**
 * Counts JSONata's work. The library reports each result but nothing of what a built-in function does inside, so the
 * run's data is counted as it is read, and a value that the expression made is weighed before a function walks it.
 */
import { type Json, TooDeepError } from "../values/json.ts";
import { MAX_JSON_DEPTH } from "../values/limits.ts";
import { searchCost } from "../values/work.ts";
import { MAX_EXPRESSION_OPERATIONS, type Meter } from "./expression.ts";
import { isLazy, lazyObject } from "./lazy.ts";

export type Node = { type?: string; value?: unknown; steps?: Node[]; [key: string]: unknown };

export const TARGET = Symbol("target");
export const isView = (value: unknown): value is { [TARGET]: Json } =>
  typeof value === "object" && value !== null && (value as { [TARGET]?: Json })[TARGET] !== undefined;

/** JSONata marks and grows the arrays that it is given, and calls objects with these keys, so it gets a view. */
export function viewer(meter: Meter): (value: Json) => Json {
  function childOf(target: object, key: string | symbol): Json | undefined {
    if (key === "_jsonata_lambda" || key === "_jsonata_function") return undefined;
    meter.spend(1 / 8);
    return view(Reflect.get(target, key));
  }
  const traps: ProxyHandler<object> = {
    get: (target, key) => (key === TARGET ? target : childOf(target, key)),
    set: () => true,
    ownKeys(target) {
      const keys = Reflect.ownKeys(target);
      meter.spend(keys.length);
      return keys;
    },
  };
  /** A proxy asks its target about each key that is merely probed, such as `then`, which memory would have to fetch. */
  const lazyView = (object: object): Json =>
    lazyObject(
      () => Object.keys(object),
      (key) => (Object.hasOwn(object, key) ? childOf(object, key) : undefined),
      (key) => childOf(object, key),
    );
  function view(value: Json): Json {
    if (typeof value !== "object" || value === null) return value;
    if (isLazy(value)) return lazyView(value);
    return Array.isArray(value) && value.length === 0 ? [] : (new Proxy(value, traps) as Json);
  }
  return view;
}

const sizeOf = (value: unknown): number => (typeof value === "string" || Array.isArray(value) ? value.length : 0);
const perCharacter = (operations: number) => (text: unknown) => sizeOf(text) * operations;
const search = (text = "", needle: unknown): number => (typeof needle === "string" ? searchCost(text, needle) : 0);
export const pictureCost = (picture = ""): number => 10 + picture.length ** 2 / 64;

/** The operations of a call, for the functions whose work the sizes of their operands and result do not show. */
export const TOLLS: Record<string, (a: never, b: never, c: never) => number> = {
  ...Object.fromEntries(
    ["trim", "base64encode", "base64decode", "encodeUrl", "encodeUrlComponent", "decodeUrl", "decodeUrlComponent"].map(
      (name) => [name, perCharacter(1 / 32)],
    ),
  ),
  ...{ contains: search, substringBefore: search, substringAfter: search, split: search },
  replace: (text, needle) => search(text, needle) + sizeOf(text) / 32,
  join: (list, separator) => (sizeOf(list) * (1 + sizeOf(separator))) / 32,
  append: (left, right) => (sizeOf(left) + sizeOf(right)) / 64,
  eval: perCharacter(2),
  ...Object.fromEntries(
    ["formatNumber", "formatInteger", "parseInteger", "fromMillis"].map((name) => [
      name,
      (_: never, picture: string) => pictureCost(picture),
    ]),
  ),
};

/** The functions and operators that walk all of an operand, and how many plain walks that is worth. */
const WALKS = new Map(
  Object.entries({
    ...{ "=": 1, "!=": 1, "&": 1, boolean: 1, not: 1 },
    ...{ string: 2, clone: 4, distinct: 4, length: 4, substring: 4, pad: 4, sort: 16 },
  }),
);
const LITERALS = ["string", "number", "value"];
const walksByOperand = new WeakMap<Node, number>();

function operandsOf(node: Node): [name: unknown, operands: Node[]] {
  const { type, value, lhs, rhs, procedure } = node as Node & Record<"lhs" | "rhs" | "procedure", Node>;
  if (type === "function") return [procedure.value, (node.arguments as Node[]).slice(0, 1)];
  if (type === "apply") return [rhs.type === "transform" ? "clone" : ((rhs.procedure as Node) ?? rhs).value, [lhs]];
  if (type !== "binary") return [undefined, []];
  // Nothing is walked to be compared with a literal.
  return [value, value !== "&" && [lhs, rhs].some((side) => LITERALS.includes(side.type ?? "")) ? [] : [lhs, rhs]];
}

/** By the key and by the value of each pair in a grouping, its key. */
const groupKeys = new WeakMap<Node, Node>();

export function markOperandsOf(node: Node): void {
  const pairs = (node.group as Node | undefined)?.lhs ?? (node.type === "unary" && node.value === "{" ? node.lhs : []);
  for (const [key, value] of pairs as [Node, Node][]) groupKeys.set(key, key).set(value, key);
  const [name, operands] = operandsOf(node);
  const walks = WALKS.get(String(name));
  if (walks) for (const operand of operands) walksByOperand.set(operand, walks);
}

/** V8 gives a longer list memory pages of its own, which makes a copy far slower. */
const LARGE_LIST = 16_384;
const OPERATIONS_PER_PART = 1 / 4;

/** For one evaluation. */
export class Scales {
  readonly #weights = new WeakMap<object, number>();
  /** By a grouping's key, the size of each group so far. */
  readonly #groups = new Map<Node, Map<unknown, number>>();

  constructor(private readonly meter: Meter) {}

  charge(node: Node, result: unknown): void {
    const { meter } = this;
    meter.spend(1);
    const key = groupKeys.get(node);
    if (key === node) this.#join(key, result);
    else if (key) this.#groups.delete(key);
    const walks = walksByOperand.get(node);
    if (isView(result)) {
      const viewed = result[TARGET];
      if (walks && Array.isArray(viewed)) meter.spend(viewed.length * OPERATIONS_PER_PART * (walks - 1));
      return;
    }
    const weight = this.#weigh(result, 0);
    // A value that holds one part many times is cheap to make, and too much for any function that it may reach.
    if (walks || weight > MAX_EXPRESSION_OPERATIONS) meter.spend(weight * (walks ?? 1));
    else meter.spendOn(result);
  }

  /** The library copies a group for each member that joins it. */
  #join(key: Node, name: unknown): void {
    const sizes = this.#groups.get(key) ?? new Map<unknown, number>();
    const size = sizes.get(name) ?? 0;
    this.#groups.set(key, sizes.set(name, size + 1));
    if (name !== undefined) this.meter.spend(size / (size < LARGE_LIST ? 1024 : 128));
  }

  /** The operations of one walk through a value. */
  #weigh(value: unknown, depth: number): number {
    if (typeof value === "string") return OPERATIONS_PER_PART + value.length / 256;
    if (typeof value !== "object" || value === null || isView(value) || isLazy(value as Json))
      return OPERATIONS_PER_PART;
    if ("_jsonata_lambda" in value || "_jsonata_function" in value || "tupleStream" in value) return 0;
    const known = this.#weights.get(value);
    if (known !== undefined) return known;
    if (depth > MAX_JSON_DEPTH) throw new TooDeepError();
    const parts = Array.isArray(value) ? value : Object.values(value);
    if (parts !== value) this.meter.spend(parts.length * OPERATIONS_PER_PART);
    let weight = OPERATIONS_PER_PART;
    for (const part of parts) weight += this.#weigh(part, depth + 1);
    this.#weights.set(value, weight);
    return weight;
  }
}
