import { type Json, type JsonObject, mapValues, valueAt } from "../values/json.ts";

const LAZY = Symbol("lazy");

interface Source {
  keys(): Iterable<string>;
  read(key: string): Json | undefined;
  /** For a read that has not asked whether the key is there. */
  peek(key: string): Json | undefined;
}

const traps: ProxyHandler<Source> = {
  set: () => true,
  get: (source, key) => (typeof key === "string" ? source.peek(key) : key === LAZY ? source : undefined),
  has: (source, key) => typeof key === "string" && source.read(key) !== undefined,
  ownKeys: (source) => [...new Set(source.keys())],
  getOwnPropertyDescriptor(source, key) {
    const value = typeof key === "string" ? source.read(key) : undefined;
    return value === undefined ? undefined : { value, enumerable: true, configurable: true, writable: true };
  },
};

/** An object whose values are found only when read, so an expression pays for just the data that it uses. */
export const lazyObject = (keys: Source["keys"], read: Source["read"], peek = read): JsonObject =>
  new Proxy({ keys, read, peek }, traps) as unknown as JsonObject;

/** `inner`, over `outer`. */
export const overlay = (outer: JsonObject, inner: JsonObject): JsonObject =>
  lazyObject(
    () => [...Object.keys(outer), ...Object.keys(inner)],
    (key) => (Object.hasOwn(inner, key) ? inner[key] : outer[key]),
  );

const sourceOf = (value: Json | undefined): Source | undefined => (value as { [LAZY]?: Source } | null)?.[LAZY];

export const isLazy = (value: Json): boolean => sourceOf(value) !== undefined;

/** As `valueAt`, which would find each lazy value twice: to see that it is there, and to read it. */
export function follow(root: Json, keys: string[]): Json | undefined {
  let value: Json | undefined = root;
  let at = 0;
  for (let source = sourceOf(value); source && at < keys.length; source = sourceOf(value))
    value = source.read(keys[at++] as string);
  return at < keys.length ? valueAt(value, keys.slice(at)) : value;
}

/** The lists and objects that no expression has given out whole, so that their maker may still add to them in place. */
export const growable = new WeakSet<object>();

/** Lets a value outlive the evaluation: a lazy object is read now, and a growable one grows no more. */
export function settle(value: Json): Json {
  if (isLazy(value)) return mapValues(value as JsonObject, settle);
  growable.delete(value as object);
  return value;
}
