/** `foreach` and `batch`: a body for each element or group, on a bounded number of lanes. */
import { z } from "zod";
import { lazyObject } from "../../expressions/lazy.ts";
import { type Rate, rate } from "../../values/duration.ts";
import { fingerprint, type Json, type JsonObject, type Path, valueAt } from "../../values/json.ts";
import { inMib, MAX_ELEMENTS, MAX_GATHERED_BYTES } from "../../values/limits.ts";
import type { Finding } from "../../values/shapes.ts";
import { slices } from "../data/chunk.ts";
import { alias, COLLECT_PATHS, type Collect, collect, collected, elementKey, over } from "../fields.ts";
import {
  type Action,
  type BodyEnd,
  type Container,
  defineKind,
  done,
  fail,
  type Slot,
  type StepContext,
} from "../kind.ts";

const DEFAULT_LANES = 4;
const DEFAULT_BATCH_SIZE = 10;

interface Plan {
  /** How many bodies share a lane and start together. */
  size: number;
  parallel?: number;
  rate?: Rate;
  collect?: Collect;
}

interface Progress extends Plan {
  parallel: number;
  count: number;
  nextGroup: number;
  /** How many bodies are still open, for each group in flight. */
  lanes: Record<number, number>;
  /** When the rate's bucket is full again. */
  fullAt: number;
}

function contain(items: Json[], plan: Plan, { fanOut, now }: StepContext): Action<Progress> {
  if (items.length > MAX_ELEMENTS)
    return fail(`${items.length} elements are over the limit of ${MAX_ELEMENTS} in one fan-out`);
  const parallel = Math.min(plan.parallel ?? DEFAULT_LANES, fanOut);
  return {
    type: "contain",
    items,
    memo: { ...plan, parallel, count: items.length, nextGroup: 0, lanes: {}, fullAt: now },
  };
}

function gather(container: Container<Progress>, id: string): Action<Progress> {
  const output = new Array<Json>(container.memo.count);
  for (const { slot, output: value, error } of container.ends()) {
    output[Number(slot)] = error === undefined ? value : { index: slot, error };
  }
  return { ...done(output), write: collected(container.memo.collect, id, output) };
}

function steer(
  container: Container<Progress>,
  { id, now, tolerant }: StepContext,
  _: unknown,
  end?: BodyEnd,
): Action<Progress> {
  if (end?.error !== undefined && !tolerant) return fail(end.error);
  if (container.endedBytes > MAX_GATHERED_BYTES)
    return fail(`the results are over the limit of ${inMib(MAX_GATHERED_BYTES)}`);
  const { count, size, parallel, rate } = container.memo;
  if (container.ended === count) return gather(container, id);

  const memo = { ...container.memo, lanes: { ...container.memo.lanes } };
  if (end) {
    const group = Math.floor(Number(end.slot) / size);
    memo.lanes[group] = (memo.lanes[group] ?? 0) - 1;
    if (!memo.lanes[group]) delete memo.lanes[group];
  }
  const open: number[] = [];
  for (let busy = Object.keys(memo.lanes).length; busy < parallel && memo.nextGroup * size < count; busy++) {
    if (rate && Math.min(count, (memo.nextGroup + 1) * size) > container.kept) {
      const fullAt = Math.max(memo.fullAt, now) + rate.perMs / rate.burst;
      const wakeInMs = Math.round(fullAt - rate.perMs - now);
      if (wakeInMs > 0) return { type: "steer", memo, open, wakeInMs };
      memo.fullAt = fullAt;
    }
    const first = memo.nextGroup * size;
    const length = Math.min(size, count - first);
    memo.lanes[memo.nextGroup++] = length;
    for (let offset = 0; offset < length; offset++) open.push(first + offset);
  }
  return { type: "steer", memo, open };
}

const localNames = ({ as = "item" }: { as?: string }): string[] => ["item", "index", "batch", as];

const localsOf = ({ memo, item }: Container<Progress>, slot: Slot, { as }: { as?: string }): JsonObject =>
  lazyObject(
    () => localNames({ as }),
    (name) => {
      if (name === "item" || name === as) return item(Number(slot));
      if (name === "batch") return Math.floor(Number(slot) / memo.size);
      return name === "index" ? slot : undefined;
    },
  );

const lanesAt =
  (path: Path) =>
  (written: JsonObject, { fanOut }: { fanOut?: number }): Finding[] => {
    const lanes = valueAt(written, path);
    if (typeof lanes !== "number" || fanOut === undefined || lanes <= fanOut) return [];
    return [{ path, message: `parallel ${lanes} exceeds limits.workflow.fan_out (${fanOut})` }];
  };

const pacing = { size: z.int().min(1).optional(), parallel: z.int().min(1).optional(), rate: rate.optional() };
const fanOut = { group: "control", contains: "body", writesAt: COLLECT_PATHS, steer, localNames, localsOf } as const;

export const foreach = defineKind({
  ...fanOut,
  name: "foreach",
  summary: "Runs a body for each element, and gives the results in order",
  output: "a list of the body's results",
  fields: { over, batch: z.strictObject(pacing).optional(), collect: collect.optional() },
  literals: { as: alias.default("item") },
  check: lanesAt(["batch", "parallel"]),
  begin: ({ over, batch, collect }, context) => contain(over, { ...batch, size: batch?.size ?? 1, collect }, context),
});

function groupBy(elements: Json[], keyOf: (element: Json) => Json): Json[][] {
  const groups = new Map<string, Json[]>();
  for (const element of elements) {
    const key = fingerprint(keyOf(element));
    if (!groups.get(key)?.push(element)) groups.set(key, [element]);
  }
  return [...groups.values()];
}

export const batch = defineKind({
  ...fanOut,
  name: "batch",
  summary: "Runs a body for each group of elements",
  output: "a list of the body's results, one for each group",
  fields: { over, ...pacing, by: elementKey.optional(), collect: collect.optional() },
  check: lanesAt(["parallel"]),
  begin({ over, size, by, parallel, rate, collect }, context) {
    const groups = by
      ? groupBy(over, by).flatMap((group) => slices(group, size ?? group.length))
      : slices(over, size ?? DEFAULT_BATCH_SIZE);
    return contain(groups, { size: 1, parallel, rate, collect }, context);
  },
});
