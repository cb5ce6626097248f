import { z } from "zod";
import { isTemplated } from "../../expressions/placeholders.ts";
import type { ChildNews, ChildOrder } from "../../protocol/children.ts";
import { letter } from "../../protocol/letters.ts";
import { boundOf } from "../../protocol/reach.ts";
import type { Ending } from "../../protocol/runs.ts";
import { spanOfStep } from "../../protocol/spans.ts";
import { MAX_CHILD_DEPTH, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { json, name, text } from "../../values/shapes.ts";
import { checkFits } from "../../values/size.ts";
import { didYouMean, sha256 } from "../../values/text.ts";
import {
  type Action,
  defineKind,
  done,
  type Failure,
  fail,
  failForGood,
  type StepContext,
  type Success,
} from "../kind.ts";
import { outcomeOf } from "./following.ts";

const mode = z.enum(["sync", "async", "detached"]);
type Memo = { workflow: string; mode: z.output<typeof mode> };

const version = text
  .transform((written) => written.trim().toLowerCase())
  .refine((prefix) => /^[0-9a-f]{1,64}$/.test(prefix), "it must be the first hex digits of a workflow's hash");

function heritageOf({ run, attemptId, self }: StepContext): ChildOrder["heritage"] {
  const { id, workflow, principal, actor, ancestors, lineage } = run;
  return {
    id: sha256(`child of ${attemptId}`).slice(0, 32),
    principal,
    actor,
    ancestors: [...ancestors, id],
    // Or the child's end could fire the event start that made its parent, for ever.
    lineage: lineage && { ...lineage, causes: [...lineage.causes, workflow] },
    parentSpan: spanOfStep(run, self.ticket),
  };
}

/** What the definition writes out is its author's choice. What comes from data is held to the principal's rights. */
function rightsOver({ run, isWrittenOut }: StepContext): ChildOrder["rights"] {
  const bound = boundOf(run);
  if (!isWrittenOut("name")) return { workflow: bound, start: bound };
  return isWrittenOut("start") ? {} : { start: bound };
}

type Child = Pick<ChildOrder, "name" | "version" | "hash" | "start" | "inputs"> & {
  mode: Memo["mode"];
  cascade?: boolean;
};

export function startChild(child: Child, rights: ChildOrder["rights"], context: StepContext): Action<Memo> {
  const { name, inputs, mode, start, version, hash, cascade = true } = child;
  const { run, self: waiter, id: step } = context;
  if (run.ancestors.length >= MAX_CHILD_DEPTH)
    return failForGood(`child runs are nested deeper than the limit of ${MAX_CHILD_DEPTH}`);
  checkFits(inputs ?? null, MAX_VALUE_BYTES);
  const heritage = heritageOf(context);
  const order: ChildOrder = {
    ...{ waiter, name, version, hash, start, inputs: inputs ?? undefined, heritage, rights },
    awaited: mode === "sync",
    tied: mode === "async" && cascade,
  };
  const reason = `step "${step}" of its parent, run ${run.id}, no longer waits for it`;
  const cancel = letter("Children", run.id, "cancel", { child: heritage.id, reason });
  return {
    type: "wait",
    memo: { workflow: name, mode },
    busy: true,
    tell: [letter("Children", run.id, "start", order)],
    abandon: cascade && mode !== "detached" ? [cancel] : undefined,
  };
}

export function concluding(ending: Ending): Success | Failure {
  const { run, workflow, status, error } = ending;
  if (status === "completed") return outcomeOf(ending);
  const cause = `child run ${run} of "${workflow}" ${status === "failed" ? status : `ended ${status}`}`;
  return { ...fail(error ? `${cause}: ${error}` : cause), output: { run, status, output: ending.output, error } };
}

export const workflow = defineKind({
  name: "workflow",
  group: "wait",
  summary: "Starts another workflow as a child run",
  output: ["run", "status", "output", "error", "workflow", "mode"],
  fields: {
    name,
    inputs: json.optional(),
    mode: mode.default("sync"),
    start: z.string().optional(),
    version: version.optional(),
    cascade: z.boolean().optional(),
  },
  check: ({ mode, cascade }) =>
    mode === "detached" && cascade === true
      ? [{ path: ["cascade"], message: "a detached child is never cancelled with its parent; use mode: async" }]
      : [],
  warn({ name }, { workflows }) {
    if (!workflows || typeof name !== "string" || isTemplated(name) || workflows.includes(name)) return [];
    const hint = didYouMean(name, workflows) || ", so it must be saved through the API";
    return [{ path: ["name"], message: `the configuration has no workflow "${name}"${hint}` }];
  },
  begin: (fields, context) => startChild(fields, rightsOver(context), context),
  onHeard(value, memo: Memo) {
    const heard = value as ChildNews | Ending;
    if ("refusal" in heard) return fail(heard.refusal);
    const action: Action<Memo> = !("started" in heard)
      ? concluding(heard)
      : memo.mode === "sync"
        ? { type: "wait", memo }
        : done({ run: heard.started, ...memo });
    return { ...action, child: "started" in heard ? heard.started : heard.run };
  },
});
