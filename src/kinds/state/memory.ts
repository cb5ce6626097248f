import { z } from "zod";
import { letter } from "../../protocol/letters.ts";
import { memoryKey as key, MAX_KEY_LENGTH } from "../../protocol/memory.ts";
import { positiveDuration } from "../../values/duration.ts";
import { MAX_MEMORY_BYTES } from "../../values/limits.ts";
import { json } from "../../values/shapes.ts";
import { checkSize } from "../../values/size.ts";
import { defineKind, type Kind } from "../kind.ts";
import { ASKS, asking } from "./asking.ts";

const get = defineKind({
  ...ASKS,
  name: "memory.get",
  summary: "Reads a key of the memory that all workflows share",
  output: ["found", "key", "value", "meta"],
  fields: { key },
  begin: ({ key }) => asking(letter("Memory", key, "get", null)),
});

const set = defineKind({
  ...ASKS,
  name: "memory.set",
  summary: "Writes a memory key, for good or for its `ttl`",
  output: ["ok", "key", "meta"],
  fields: { key, value: json, ttl: positiveDuration.optional() },
  begin({ key, value, ttl: ttlMs }, { run }) {
    checkSize("the value", value, MAX_MEMORY_BYTES);
    return asking(letter("Memory", key, "set", { value, ttlMs, by: run.id }));
  },
});

const push = defineKind({
  ...ASKS,
  name: "memory.push",
  summary: "Adds a value to the end of the list at a memory key",
  output: ["ok", "key", "length"],
  fields: { key, value: json },
  begin({ key, value }, { run }) {
    checkSize("the value", value, MAX_MEMORY_BYTES);
    return asking(letter("Memory", key, "push", { value, by: run.id }));
  },
});

const taking = (name: string, from: "front" | "back"): Kind =>
  defineKind({
    ...ASKS,
    name,
    summary: `Takes the value at the ${from} of the list at a memory key; no two runs get the same one`,
    output: ["found", "value", "remaining"],
    fields: { key },
    begin: ({ key }, { run }) => asking(letter("Memory", key, "take", { from, by: run.id })),
  });

const list = defineKind({
  ...ASKS,
  name: "memory.list",
  summary: "Lists memory keys in order",
  output: ["keys", "truncated"],
  fields: { prefix: z.string().max(MAX_KEY_LENGTH).default(""), limit: z.int().min(1).max(10_000).default(100) },
  begin: ({ prefix, limit }) => asking(letter("MemoryListing", undefined, "list", { prefix, limit })),
});

const remove = defineKind({
  ...ASKS,
  name: "memory.delete",
  summary: "Deletes a memory key, if it exists",
  output: ["ok", "key"],
  fields: { key },
  begin: ({ key }) => asking(letter("Memory", key, "delete", null)),
});

export const MEMORY_KINDS = [
  get,
  set,
  push,
  taking("memory.shift", "front"),
  taking("memory.pop", "back"),
  list,
  remove,
];
