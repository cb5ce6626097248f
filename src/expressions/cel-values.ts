/** JSON as CEL sees it, and back. Lists and maps are wrapped, not copied, so reading one field costs one field. */
import type { CelList, CelMap, CelValue } from "@bufbuild/cel";
import { fromBigInt, type Json, type JsonObject } from "../values/json.ts";
import { cel, protobuf } from "../values/libraries.ts";
import type { Meter } from "./expression.ts";
import { settle } from "./lazy.ts";

// The library knows its own lists and maps by these registered symbols.
const LIST: unique symbol = Symbol.for("@bufbuild/cel/list");
const MAP: unique symbol = Symbol.for("@bufbuild/cel/map");

export function toCel(value: Json): CelValue {
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value !== "object" || value === null) return value;
  return (Array.isArray(value) ? new JsonList(value) : new JsonMap(value)) as unknown as CelValue;
}

abstract class List {
  readonly [LIST] = true;
  abstract readonly size: number;
  abstract at(index: number): CelValue;

  get(index: number): CelValue | undefined {
    return Number.isInteger(index) && index >= 0 && index < this.size ? this.at(index) : undefined;
  }

  *values(): Generator<CelValue> {
    for (let index = 0; index < this.size; index++) yield this.at(index);
  }

  [Symbol.iterator](): Generator<CelValue> {
    return this.values();
  }
}

class JsonList extends List {
  readonly size: number;

  constructor(readonly json: Json[]) {
    super();
    this.size = json.length;
  }

  at(index: number): CelValue {
    return toCel(this.json[index] ?? null);
  }
}

/** The first `size` of a shared array. The `map` and `filter` macros add one element at a time to their result. */
class JoinedList extends List {
  readonly size: number;

  constructor(readonly shared: CelValue[]) {
    super();
    this.size = shared.length;
  }

  at(index: number): CelValue {
    return this.shared[index] as CelValue;
  }
}

/** `left + right`, and how many elements it had to copy. */
export function joinLists(left: CelList, right: CelList): [CelList, number] {
  const extensible = left instanceof JoinedList && left.size === left.shared.length;
  const shared = extensible ? left.shared : [...left];
  for (const element of right) shared.push(element);
  return [new JoinedList(shared) as unknown as CelList, extensible ? right.size : shared.length];
}

class JsonMap {
  readonly [MAP] = true;

  constructor(readonly json: JsonObject) {}

  get size(): number {
    return Object.keys(this.json).length;
  }

  has(key: unknown): boolean {
    return typeof key === "string" && Object.hasOwn(this.json, key);
  }

  get(key: unknown): CelValue | undefined {
    return this.has(key) ? toCel(this.json[key as string] ?? null) : undefined;
  }

  keys(): Iterable<string> {
    return Object.keys(this.json);
  }

  *entries(): Generator<[string, CelValue]> {
    for (const [key, value] of Object.entries(this.json)) yield [key, toCel(value)];
  }

  [Symbol.iterator](): Generator<[string, CelValue]> {
    return this.entries();
  }
}

export function fromCel(value: CelValue, meter: Meter): Json {
  meter.spend(1 / 16);
  if (typeof value === "bigint") return fromBigInt(value);
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${value} is not a JSON number`);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof JsonList || value instanceof JsonMap) return settle(value.json);
  meter.spend(1);
  if (cel().isCelUint(value)) return fromBigInt(value.value);
  if (cel().isCelList(value)) return Array.from(value, (element) => fromCel(element, meter));
  if (cel().isCelMap(value)) return fromCelMap(value, meter);
  if (cel().isCelType(value)) return value.name;
  if (value instanceof Uint8Array) {
    meter.spend(value.length / 64);
    return Buffer.from(value).toString("base64");
  }
  return protobuf().toJson(value.desc, value.message) as Json;
}

const fromCelMap = (map: CelMap, meter: Meter): JsonObject =>
  Object.fromEntries(Array.from(map, ([key, value]) => [String(fromCel(key, meter)), fromCel(value, meter)]));
