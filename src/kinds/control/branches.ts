/** The containers whose bodies all start at once. */
import { z } from "zod";
import { isObject, type JsonObject } from "../../values/json.ts";
import { type Action, type BodyEnd, type Container, defineKind, done, fail, type Slot } from "../kind.ts";

const named = {
  group: "control",
  contains: "branches",
  localNames: () => ["branch"],
  localsOf: (_: unknown, branch: Slot) => ({ branch }),
} as const;

const hasFailed = (end: BodyEnd): boolean => end.error !== undefined;
const steerTo = <Memo>(memo: Memo, open: Slot[] = []): Action<Memo> => ({ type: "steer", memo, open });

/** In the order in which the branches are written. */
function byBranch({ branches }: Container<unknown>, ends: BodyEnd[], field: "output" | "error"): JsonObject {
  const values = new Map(ends.map((end) => [end.slot, end[field] ?? null]));
  return Object.fromEntries(
    branches.filter((name) => values.has(name)).map((name) => [name, values.get(name) ?? null]),
  );
}

export const parallel = defineKind({
  ...named,
  name: "parallel",
  summary: "Runs named branches at the same time, and waits for all",
  output: "each branch's result by its name, and `_errors` if any failed",
  check: ({ branches }) =>
    isObject(branches) && "_errors" in branches
      ? [
          {
            path: ["branches", "_errors"],
            message: 'a branch cannot be named "_errors": the output uses that key',
            atKey: true,
          },
        ]
      : [],
  begin: () => ({ type: "contain", memo: null }),
  steer(container, { tolerant }, _, end) {
    if (!end) return steerTo(null, container.branches);
    if (end.error !== undefined && !tolerant) return fail(end.error);
    if (container.open) return steerTo(null);
    const ends = container.ends();
    const failed = ends.filter(hasFailed);
    const outputs = byBranch(container, ends, "output");
    return done(failed.length ? { ...outputs, _errors: byBranch(container, failed, "error") } : outputs);
  },
});

const tooMany = (needed: number, branches: number): string =>
  `min_success is ${needed}, but there are ${branches} branches`;

export const race = defineKind({
  ...named,
  name: "race",
  summary: "Runs named branches at the same time, and keeps the first to succeed",
  output: ["winner", "output", "results"],
  fields: { min_success: z.int().min(1).default(1) },
  check({ min_success: needed, branches }) {
    const count = isObject(branches) ? Object.keys(branches).length : Number.POSITIVE_INFINITY;
    return typeof needed === "number" && needed > count
      ? [{ path: ["min_success"], message: tooMany(needed, count) }]
      : [];
  },
  begin: ({ min_success }) => ({ type: "contain", memo: { needed: min_success } }),
  steer(container: Container<{ needed: number }>, _context, _literals, end) {
    const { memo, branches, open } = container;
    if (memo.needed > branches.length) return fail(tooMany(memo.needed, branches.length));
    if (!end) return steerTo(memo, branches);
    const ends = container.ends();
    const winners = ends.filter((end) => !hasFailed(end));
    const [first] = winners;
    if (first && winners.length >= memo.needed) {
      const results = memo.needed > 1 && { results: byBranch(container, winners, "output") };
      return done({ winner: first.slot, output: first.output, ...results });
    }
    if (winners.length + open >= memo.needed) return steerTo(memo);
    return fail(`too many branches failed: ${ends.flatMap(({ error }) => error ?? []).join("; ")}`);
  },
});

export const subgraph = defineKind({
  name: "subgraph",
  group: "control",
  summary: "Runs a body as one step",
  output: "the body's result",
  contains: "body",
  begin: () => ({ type: "contain", memo: null }),
  steer(_container, _context, _literals, end) {
    if (!end) return steerTo(null, [null]);
    return end.error === undefined ? done(end.output) : fail(end.error);
  },
});
