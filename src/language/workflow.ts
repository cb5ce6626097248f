/** A document becomes a definition, or a list of all that is wrong with it. */

import { z } from "zod";
import { Template } from "../expressions/template.ts";
import { writeMode } from "../kinds/fields.ts";
import { PRIORITIES } from "../protocol/admission.ts";
import { budget } from "../protocol/budgets.ts";
import { BUILD } from "../protocol/builds.ts";
import { TURN } from "../protocol/conversations.ts";
import { faultsOfBudget } from "../protocol/intelligence.ts";
import { audience } from "../protocol/principals.ts";
import { SUBAGENT } from "../protocol/subagents.ts";
import { positiveDuration } from "../values/duration.ts";
import { isObject, type Json, typeName } from "../values/json.ts";
import { jsonSchema } from "../values/json-schema.ts";
import { MAX_TOP_LEVEL_STEPS } from "../values/limits.ts";
import { check, json, name } from "../values/shapes.ts";
import { loading, TOO_MUCH_TO_LOAD } from "../values/work.ts";
import { checkConcurrency, concurrency, concurrencyOf } from "./admission.ts";
import { clashOf } from "./clashes.ts";
import { substituteVars } from "./config-vars.ts";
import { warnOfDeadEnds } from "./dead-ends.ts";
import { type Definition, everyStepOf } from "./definition.ts";
import { checkDurable } from "./durability.ts";
import { siteFor } from "./fields.ts";
import { compileGraph } from "./graph.ts";
import { hashOf } from "./hash.ts";
import { warnOfReadings } from "./readings.ts";
import { isWithin, type Policy, type Problem, Report } from "./report.ts";
import { retry } from "./retry.ts";
import { START_NAMES } from "./step.ts";
import { checkTool, toolBlock, workflowToolOf } from "./tools.ts";
import { warnOfTriggerInputs } from "./trigger-inputs.ts";

const RUN_NAMES = ["inputs", "input", "run", "steps", "vars", "env", "source", "memory"];

const withSchema = z.strictObject({ schema: jsonSchema.optional() });

const unload = z.strictObject({
  policy: z.enum(["drain", "cancel", "detach"]).default("drain"),
  timeout: positiveDuration.optional(),
});

export const documentSchema = z.strictObject({
  name,
  description: z.string().optional(),
  version: z.literal(3).optional(),
  armed: z.boolean().default(true),
  steps: z.record(z.string(), z.unknown()),
  inputs: withSchema.optional(),
  outputs: withSchema.optional(),
  state: z.record(z.string(), withSchema.extend({ reducer: writeMode.optional() })).default({}),
  key: z.string().optional(),
  access: audience.optional(),
  retry: retry.optional(),
  timeout: positiveDuration.optional(),
  limits: z
    .strictObject({
      steps: z.int().min(1).optional(),
      deadline: positiveDuration.optional(),
      tokens: z.int().min(1).optional(),
      budget: budget.optional(),
    })
    .optional(),
  concurrency: concurrency.optional(),
  priority: z.enum(PRIORITIES).default("normal"),
  unload: unload.optional(),
  durable: z.boolean().optional(),
  layout: json.optional(),
  tool: toolBlock.optional(),
});

export type Compiled = { definition?: Definition; problems: Problem[] };

/** A document that `isStored` has runs, so it loads whatever that takes. Its costly warnings are not looked for. */
export function compileWorkflow(written: Json, policy: Policy = {}, isStored = false): Compiled {
  try {
    return loading(() => compileDocument(written, policy, isStored), isStored ? Number.POSITIVE_INFINITY : undefined);
  } catch (error) {
    if (error !== TOO_MUCH_TO_LOAD) throw error;
    const message = `the workflow is too large: ${TOO_MUCH_TO_LOAD.message}; move parts of it into child workflows`;
    return { problems: [{ severity: "error", path: [], message }] };
  }
}

function compileDocument(written: Json, policy: Policy, isStored: boolean): Compiled {
  const report = new Report(policy);
  if (!isObject(written)) {
    report.error([], `a workflow must be a map with a name and steps, not ${typeName(written)}`);
    return { problems: report.problems };
  }
  const { document, unknown } = substituteVars(written, report);
  const unresolved = report.problems.length;
  const { value: top, findings } = check(documentSchema, document, "a workflow");
  report.add(findings);
  if (top?.unload?.timeout && top.unload.policy !== "drain")
    report.warn(["unload", "timeout"], `unload.timeout has no effect with the policy ${top.unload.policy}`);

  const steps = isObject(document.steps) ? document.steps : undefined;
  const count = Object.keys(steps ?? {}).length;
  if (count > MAX_TOP_LEVEL_STEPS)
    report.error(["steps"], `${count} steps are over the limit of ${MAX_TOP_LEVEL_STEPS} at the top level`, true);
  const variables = new Map(
    Object.entries(top?.state ?? documentSchema.shape.state.safeParse(document.state).data ?? {}),
  );
  const around = {
    site: "",
    names: RUN_NAMES,
    variables,
    callDefaults: { retry: top?.retry, timeoutMs: top?.timeout },
  };
  const graph =
    steps && count <= MAX_TOP_LEVEL_STEPS ? compileGraph(steps, around, 0, report.within(["steps"])) : undefined;
  const clash = top && graph && clashOf({ name: top.name, graph }, []);
  if (clash) report.add([clash]);
  report.add(faultsOfBudget(top?.limits?.budget, policy.intelligence, ["limits", "budget"]));
  checkConcurrency(document, graph, report);
  if (graph) warnOfTriggerInputs(document, graph, report);
  checkTool(document, graph, report);
  const durable = checkDurable(document.durable, graph, report);
  const keySite = siteFor([...START_NAMES, "inputs", "input"], report.within(["key"], "key"));
  const key = typeof document.key === "string" ? new Template(document.key, keySite) : undefined;

  if (graph && !isStored) {
    warnOfReadings(document, graph, report);
    warnOfDeadEnds(graph, report);
  }

  const problems = report.problems.filter(
    ({ path, atKey }, index) => index < unresolved || atKey || !unknown.some((at) => isWithin(path, at)),
  );
  if (!top || !graph || report.problems.some(({ severity }) => severity === "error")) return { problems };
  const { layout: _, ...hashed } = document;
  const definition: Definition = {
    name: top.name,
    hash: hashOf(hashed),
    description: top.description ?? null,
    document,
    armed: top.armed,
    graph,
    starts: graph.steps.filter(({ kind }) => kind.group === "start"),
    callbacks: new Map(everyStepOf(graph).flatMap(({ site, callback }) => (callback ? [[site, callback]] : []))),
    compensations: new Map(everyStepOf(graph).flatMap((step) => (step.compensation ? [[step.site, step]] : []))),
    inputs: top.inputs?.schema,
    outputs: top.outputs?.schema,
    variables,
    key,
    access: top.access,
    tool: top.tool && workflowToolOf(top.tool, top.name),
    concurrency: concurrencyOf(top.concurrency),
    priority: top.priority,
    durable,
    maxSteps: top.limits?.steps,
    maxTokens: top.limits?.tokens,
    budget: top.limits?.budget,
    deadlineMs: top.limits?.deadline,
    cancelAfterMs: top.unload && { drain: top.unload.timeout, cancel: 0, detach: undefined }[top.unload.policy],
  };
  return { definition, problems };
}

/** For a document that has loaded before. It keeps the hash that it was stored under, which runs and triggers hold. */
export function recompile(document: Json, hash: string): Definition {
  const own = isObject(document) && [SUBAGENT, TURN, BUILD].find((name) => name === document.name);
  const { definition, problems } = own
    ? compileWorkflow({ ...document, name: "own" }, { isOwn: true }, true)
    : compileWorkflow(document, {}, true);
  if (!definition)
    throw new Error(`a stored definition does not load: ${problems.map(({ message }) => message).join("; ")}`);
  return { ...definition, hash, ...(own && { name: own, document }) };
}
