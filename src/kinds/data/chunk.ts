import { z } from "zod";
import type { Json } from "../../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { json } from "../../values/shapes.ts";
import { defineKind, done, fail } from "../kind.ts";

const TOKENS_PER_WORD = 1.3;
const OVERLAP_RULE = "overlap must be less than size";

const wordsOf = (text: string): string[] => text.split(/\s+/).filter(Boolean);
const UNITS = {
  chars: { split: (text: string): string[] => [...text], joiner: "" },
  lines: { split: (text: string): string[] => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []), joiner: "\n" },
  words: { split: wordsOf, joiner: " " },
  tokens: { split: wordsOf, joiner: " " },
};

const TOO_LARGE = `the slices are over the limit of ${inMib(MAX_VALUE_BYTES)}`;
/** Its quotes or brackets, and a comma. */
const BYTES_PER_SLICE = 3;

function* eachSlice<Element>(list: Element[], size: number, overlap: number): Generator<Element[]> {
  const stride = size - overlap;
  const count = list.length && 1 + Math.max(0, Math.ceil((list.length - size) / stride));
  if (count * (Math.min(size, list.length) + BYTES_PER_SLICE) > MAX_VALUE_BYTES) throw new Error(TOO_LARGE);
  for (let index = 0; index < count; index++) yield list.slice(index * stride, index * stride + size);
}

export const slices = <Element>(list: Element[], size: number, overlap = 0): Element[][] => [
  ...eachSlice(list, size, overlap),
];

export const chunk = defineKind({
  name: "chunk",
  group: "data",
  summary: "Cuts a list or a text into slices",
  output: "a list of the slices",
  fields: {
    value: z.union([z.string(), z.array(json)]),
    size: z.int().min(1),
    by: z.enum(["chars", "lines", "words", "tokens"]).default("chars"),
    overlap: z.int().min(0).default(0),
  },
  check: ({ size, overlap }) =>
    typeof size === "number" && typeof overlap === "number" && overlap >= size
      ? [{ path: ["overlap"], message: OVERLAP_RULE }]
      : [],
  begin({ value, size, by, overlap }) {
    if (overlap >= size) return fail(OVERLAP_RULE);
    if (typeof value !== "string") return done(slices<Json>(value, size, overlap));
    const perUnit = by === "tokens" ? TOKENS_PER_WORD : 1;
    const units = Math.max(1, Math.floor(size / perUnit));
    const shared = Math.min(units - 1, Math.floor(overlap / perUnit));
    const { split, joiner } = UNITS[by];
    const texts: string[] = [];
    let length = 0;
    for (const slice of eachSlice(split(value), units, shared)) {
      const text = slice.join(joiner);
      length += text.length;
      if (length > MAX_VALUE_BYTES) return fail(TOO_LARGE);
      texts.push(text);
    }
    return done(texts);
  },
});
