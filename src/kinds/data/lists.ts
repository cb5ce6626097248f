import { z } from "zod";
import { formula } from "../../expressions/fields.ts";
import { fingerprint, isObject, type Json, type JsonObject } from "../../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { json } from "../../values/shapes.ts";
import { leastBytes } from "../../values/size.ts";
import { messageOf } from "../../values/text.ts";
import { alias, elementKey, over } from "../fields.ts";
import { defineKind, done } from "../kind.ts";

const literals = { expr: formula, as: alias.default("item") };
const localNames = ({ as = "item" }: { as?: string }): string[] => ["item", "index", as];

async function forEach(
  list: Json[],
  as: string,
  visit: (locals: JsonObject, item: Json) => Promise<void>,
): Promise<void> {
  for (const [index, item] of list.entries()) {
    try {
      await visit({ item, index, [as]: item }, item);
    } catch (cause) {
      throw new Error(`element ${index}: ${messageOf(cause)}`, { cause });
    }
  }
}

export const map = defineKind({
  name: "map",
  group: "data",
  summary: "Computes a value for each element",
  output: "a list of the values",
  fields: { over },
  literals,
  localNames,
  async begin({ over, as, expr }, { evaluate }) {
    const values: Json[] = [];
    let bytes = 0;
    await forEach(over, as, async (locals) => {
      const value = await evaluate(expr, locals);
      bytes += leastBytes(value);
      if (bytes > MAX_VALUE_BYTES) throw new Error(`the results are over the limit of ${inMib(MAX_VALUE_BYTES)}`);
      values.push(value);
    });
    return done(values);
  },
});

export const filter = defineKind({
  name: "filter",
  group: "data",
  summary: "Keeps the elements for which an expression is true",
  output: "a list of those elements",
  fields: { over },
  literals,
  localNames,
  async begin({ over, as, expr }, { holds }) {
    const kept: Json[] = [];
    await forEach(over, as, async (locals, item) => {
      if (await holds(expr, locals)) kept.push(item);
    });
    return done(kept);
  },
});

export const reduce = defineKind({
  name: "reduce",
  group: "data",
  summary: "Folds a list into one value",
  output: "that value",
  fields: { over, initial: json.default(null) },
  literals: { ...literals, acc: alias.default("acc") },
  localNames: ({ as, acc = "acc" }) => [...localNames({ as }), "acc", acc],
  async begin({ over, as, acc, expr, initial }, { evaluate }) {
    let value = initial;
    await forEach(over, as, async (locals) => {
      value = await evaluate(expr, { ...locals, acc: value, [acc]: value });
    });
    return done(value);
  },
});

function rankOf(value: Json): number {
  if (value === null) return 0;
  if (typeof value === "object") return Array.isArray(value) ? 4 : 5;
  return ["boolean", "number", "string"].indexOf(typeof value) + 1;
}

/** Objects have no order of their own, so each becomes its text, once. */
function sortKey(value: Json): Json {
  if (Array.isArray(value)) return value.map(sortKey);
  return isObject(value) ? { text: fingerprint(value) } : value;
}

function compare(left: Json, right: Json): number {
  const byType = rankOf(left) - rankOf(right);
  if (byType || left === null || right === null) return byType;
  if (Array.isArray(left) && Array.isArray(right)) {
    for (let index = 0; index < Math.min(left.length, right.length); index++) {
      const order = compare(left[index] ?? null, right[index] ?? null);
      if (order) return order;
    }
    return left.length - right.length;
  }
  if (isObject(left) && isObject(right)) return compare(left.text ?? null, right.text ?? null);
  return left < right ? -1 : left > right ? 1 : 0;
}

const itself = (element: Json): Json => element;

export const sort = defineKind({
  name: "sort",
  group: "data",
  summary: "Sorts a list, keeping the order of equal elements",
  output: "the sorted list",
  fields: { over, by: elementKey.optional(), order: z.enum(["asc", "desc"]).default("asc") },
  begin({ over, by = itself, order }) {
    const direction = order === "asc" ? 1 : -1;
    const keyed = over.map((element) => ({ element, key: sortKey(by(element)) }));
    return done(keyed.sort((a, b) => direction * compare(a.key, b.key)).map(({ element }) => element));
  },
});

export const dedupe = defineKind({
  name: "dedupe",
  group: "data",
  summary: "Keeps the first of each set of equal elements",
  output: "a list of those elements",
  fields: { over, by: elementKey.optional() },
  begin({ over, by = itself }) {
    const seen = new Set<string>();
    const isFirst = (key: string): boolean => !seen.has(key) && Boolean(seen.add(key));
    return done(over.filter((element) => isFirst(fingerprint(by(element)))));
  },
});
