/** One step of a document, checked by itself. `links.ts` joins the steps. */

import { z } from "zod";
import { Expression } from "../expressions/expression.ts";
import { condition } from "../expressions/fields.ts";
import type { Kind, Route } from "../kinds/kind.ts";
import { checkDraft } from "../kinds/models/check-draft.ts";
import { kindsByName } from "../kinds/registry.ts";
import { isObject, type JsonObject, typeName, valueAt } from "../values/json.ts";
import { jsonSchema } from "../values/json-schema.ts";
import { check, isAccepted, json, oneOrMany, refused, unknownField } from "../values/shapes.ts";
import { didYouMean } from "../values/text.ts";
import { compileCompensation } from "./compensation.ts";
import { checkCredentials } from "./credentials.ts";
import type { Graph, Step, Variable } from "./definition.ts";
import { checkExpressionsIn, Fields, renderedShapeOf } from "./fields.ts";
import { findForm, titleOf } from "./forms.ts";
import { policiesOf, policyShapeOf } from "./policies.ts";
import type { Report } from "./report.ts";
import { type RetryPolicy, retry } from "./retry.ts";
import { checkWebhook } from "./webhooks.ts";

export const START_NAMES = ["payload", "env"];

const onError = z.string().transform((written, context): Step["onError"] => {
  if (written === "fail" || written === "continue") return written;
  const goto = /^goto:\s*(\S+)$/.exec(written)?.[1];
  if (goto === undefined) context.addIssue(`"${written}" must be fail, continue or "goto:<step>"`);
  return { goto: goto ?? "" };
});

const onEveryKind = {
  kind: z.string(),
  description: z.string().optional(),
  idempotent: json.optional(),
  otel: json.optional(),
};

/** The `decide` step that it becomes checks the values, which may be templates. */
const decisionGuard = z.strictObject({
  noul: z.string().trim().min(1),
  state: json.optional(),
  confidence: z.union([z.number(), z.string()]).optional(),
  model: z.string().optional(),
});

const onlyForModels = refused("is only for a model step");

const onEveryStep = {
  ...onEveryKind,
  depends_on: oneOrMany(z.string()).default([]),
  when: z.union([condition, decisionGuard]).optional(),
  retry: retry.optional(),
  on_error: onError.default("fail"),
  on_replay: z.enum(["retry", "skip", "fail"]).default("retry"),
  output_schema: jsonSchema.optional(),
  compensate: json.optional(),
  budget: onlyForModels,
  skills: onlyForModels,
};

export const literalShapeOf = (kind: Kind): Record<string, z.ZodType> => ({
  ...(kind.group === "start" ? onEveryKind : onEveryStep),
  ...policyShapeOf(kind),
  ...kind.literals,
});

/** What a step takes from the document around it. */
export interface Surroundings {
  site: string;
  names: string[];
  variables: ReadonlyMap<string, Variable>;
  callDefaults: { retry?: RetryPolicy; timeoutMs?: number };
  /** It is a compensation, or lies in one. */
  compensates?: boolean;
  compileBodies(kind: Kind, written: JsonObject, inner: Surroundings, report: Report): Map<string, Graph>;
}

/** A step whose kind is unknown has no `step`, but still takes its place in the graph. */
export interface Draft {
  id: string;
  step?: Step;
  isStart: boolean;
  isFinish: boolean;
  /** The steps whose place in the graph cannot be judged, because a part of this one could not be read. */
  inDoubt: string[];
  needs: string[];
  routes: (Route & { label: string })[];
  report: Report;
}

const MID_GRAPH: Record<string, string> = { loop: "iterate", schedule: "schedule.wait", webhook: "webhook.wait" };

function findKind(written: JsonObject, report: Report): Kind | undefined {
  const name = written.kind;
  if (typeof name !== "string")
    return void report.error(name === undefined ? [] : ["kind"], 'a step requires field "kind", as a string');
  if (Object.hasOwn(MID_GRAPH, name) && [written.depends_on ?? []].flat().length) {
    const advice = `in mid-graph, use kind "${MID_GRAPH[name]}"`;
    return void report.error(["kind"], `"${name}" is a start and cannot have depends_on; ${advice}`);
  }
  if (report.policy.isOwn && name === checkDraft.name) return checkDraft;
  const named = kindsByName.get(name);
  const kind = named?.form ? findForm(written, report) : named;
  if (named) return kind?.variant && kind.variant.field in written ? kind.variant.kind : kind;
  report.error(["kind"], `unknown kind "${name}"${didYouMean(name, [...kindsByName.keys()])}`);
}

function checkKeys(kind: Kind, written: JsonObject, report: Report): void {
  const own = { ...kind.fields, ...kind.literals, ...(kind.contains && { [kind.contains]: json }) };
  const shape: Record<string, z.ZodType> = { ...own, ...renderedShapeOf(kind), ...literalShapeOf(kind) };
  const allowed = Object.entries(shape).flatMap(([key, schema]) => (isAccepted(schema) ? key : []));
  for (const [key, value] of Object.entries(written)) {
    if (Object.hasOwn(shape, key)) continue;
    if (kind.group !== "start" || !Object.hasOwn(onEveryStep, key))
      report.add([unknownField([key], titleOf(kind), allowed)]);
    else if (key === "when" && isObject(value)) report.error([key], "a start node cannot carry a decision guard", true);
    else if (key !== "depends_on" || !Array.isArray(value) || value.length)
      report.error([key], `a start node cannot have ${key}`, true);
  }
}

/** Field by field, so that one bad field does not hide the routes or the names that the others give. */
function parseLiterals(kind: Kind, written: JsonObject, report: Report): Record<string, unknown> {
  const literals: Record<string, unknown> = {};
  for (const [key, schema] of Object.entries(literalShapeOf(kind))) {
    const { value, findings } = check(schema, written[key], titleOf(kind), [key], written);
    report.add(findings);
    literals[key] = value;
  }
  return literals;
}

function checkWrite(id: string, { writesAt }: Kind, written: JsonObject, around: Surroundings, report: Report): void {
  if (!writesAt) return;
  const name = String(valueAt(written, writesAt.name) ?? id);
  const mode = valueAt(written, writesAt.mode);
  const reducer = around.variables.get(name)?.reducer;
  if (reducer && typeof mode === "string" && /^[a-z]+$/.test(mode) && mode !== reducer) {
    report.error(writesAt.mode, `mode ${mode} contradicts the reducer of state.${name}, which is ${reducer}`);
  }
}

function routesOf(step: Step): Draft["routes"] {
  const routes = (step.kind.routes?.(step.literals) ?? []).map((route) => ({ ...route, label: route.path.join(".") }));
  if (typeof step.onError !== "object") return routes;
  return [...routes, { target: step.onError.goto, path: ["on_error"], label: "on_error goto" }];
}

/** All that could be the id of a routing target. */
function wordsIn(value: unknown): string[] {
  if (typeof value === "string") return [value.replace(/^goto:?\s*/, "")];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(wordsIn) : [];
}

export function compileStep(id: string, written: unknown, around: Surroundings, outer: Report): Draft {
  const site = around.site + id;
  const report = outer.within([id], `step "${site}"`);
  if (!isObject(written)) {
    report.error([], `it must be a map with a kind, not ${typeName(written)}`);
    return { id, isStart: false, isFinish: false, inDoubt: [], needs: [], routes: [], report };
  }
  const kind = findKind(written, report);
  if (!kind) {
    const needs = onEveryStep.depends_on.safeParse(written.depends_on).data ?? [];
    const isFinish = didYouMean(String(written.kind), ["finish"]) !== "";
    return { id, isStart: !needs.length, isFinish, inDoubt: wordsIn(written), needs, routes: [], report };
  }
  checkKeys(kind, written, report);
  const literals = parseLiterals(kind, written, report);
  const common = literals as Partial<z.output<z.ZodObject<typeof onEveryStep>>>;
  const isStart = kind.group === "start";
  const names = isStart ? START_NAMES : around.names;
  const inner = { ...around, site: `${site}.`, names: [...names, ...(kind.localNames?.(literals) ?? [])] };
  const { when, compensate: _, ...own } = literals;
  checkExpressionsIn({ when }, names, [], report);
  checkExpressionsIn(own, inner.names, [], report);
  report.add(kind.check?.(written, report.policy));
  report.add(kind.warn?.(written, report.policy), "warning");
  checkWrite(id, kind, written, around, report);
  if (valueAt(written, ["retry", "backoff"]) !== undefined && valueAt(written, ["retry", "max"]) === undefined)
    report.warn(["retry", "backoff"], "retry.backoff has no effect without retry.max, which is 0 when unset");
  if (literals.on_timeout && !("timeout" in written) && !kind.defaultTimeoutMs)
    report.warn(["on_timeout"], "on_timeout is never taken without a timeout");
  const calls = kind.group === "call";
  if (calls) checkCredentials(written, report);

  // In the kind's order, since the hash does not cover the document's.
  const given = Object.keys(renderedShapeOf(kind)).filter((key) => Object.hasOwn(written, key));
  const rendered = Object.fromEntries(given.map((key) => [key, written[key] ?? null]));
  const step: Step = {
    id,
    index: 0,
    site,
    kind,
    // They are copied for each attempt, and most are not written.
    literals: Object.fromEntries(Object.entries(literals).filter(([, value]) => value !== undefined)),
    fields: new Fields(kind, rendered, names, report),
    bodies: around.compileBodies(kind, written, inner, report),
    when: common.when instanceof Expression ? common.when : undefined,
    retry: common.retry ?? (calls ? around.callDefaults.retry : undefined),
    timeoutMs: calls ? around.callDefaults.timeoutMs : undefined,
    onError: common.on_error ?? "fail",
    onTimeout: literals.on_timeout as string | undefined,
    onReplay: common.on_replay ?? "retry",
    outputSchema: common.output_schema,
    callback: kind.callback?.(literals),
    policies: policiesOf(kind, literals, written),
    needs: [],
    routers: [],
    followers: [],
    routedOnly: false,
  };
  step.compensation = compileCompensation(step, written, around, report);
  checkWebhook(step, written, report);
  const unread = Object.keys(literals).filter((key) => key in written && literals[key] === undefined);
  const inDoubt = unread.flatMap((key) => (key === "depends_on" ? id : wordsIn(written[key])));
  const needs = [...new Set(common.depends_on)];
  return { id, step, isStart, isFinish: kind.name === "finish", inDoubt, needs, routes: routesOf(step), report };
}
