/** The key `intelligence`. */

import { z } from "zod";
import { secretText } from "../expressions/fields.ts";
import { budget } from "../protocol/budgets.ts";
import { type Endpoint, faultsOfBudget, findModel, type Intelligence, misfitOf } from "../protocol/intelligence.ts";
import { EFFORTS } from "../protocol/model-calls.ts";
import type { Path } from "../values/json.ts";
import { type Finding, name, oneLine, oneOrMany, refused } from "../values/shapes.ts";
import { didYouMean } from "../values/text.ts";
import { callTimeout, secretHeaders, secretUrl } from "./fields.ts";

const endpoints = oneOrMany(z.string()).transform((written, context): Endpoint[] => {
  const each = written.flatMap((list) => list.split(/,\s*(?=https?:|mock:|\{\{)/)).map((one) => one.trim());
  if (!each.length) context.addIssue("it needs one URL at least");
  return each.map((one): Endpoint => {
    if (one === "mock:final") return { mock: "final" };
    if (/^mock:file:./.test(one)) return { mock: "file", path: one.slice("mock:file:".length) };
    const url = secretUrl.safeParse(one).data;
    if (!url) context.addIssue("each must be an http or https URL without a user, mock:final or mock:file:<playbook>");
    return { url: url ?? [] };
  });
});

const provider = z.strictObject({
  endpoints,
  dialect: z.enum(["openai", "anthropic", "decisions"]).default("openai"),
  token: secretText.optional(),
  headers: secretHeaders.default({}),
  timeout: callTimeout.optional(),
  structured_output: z.enum(["auto", "prompt"]).default("auto"),
  auth: refused("is not supported: give the credential as token, or in headers"),
});

const model = z.strictObject({
  model: oneLine,
  provider: name.optional(),
  kind: z.enum(["chat", "reasoning", "decision"]).default("chat"),
  reasoning: z.strictObject({ effort: z.enum(EFFORTS).optional(), budget: z.int().min(1024).optional() }).optional(),
  fallback: oneLine.optional(),
  escalate: oneLine.optional(),
});

const byName = oneLine.transform((model) => ({ model }));
const writer = z.union([byName, z.strictObject({ model: oneLine })]);
const decider = z.union([
  byName,
  z.strictObject({ model: oneLine.optional(), confidence: z.number().min(0).max(1).optional() }),
]);

export const intelligence = provider
  .extend({
    endpoints: endpoints.optional(),
    model: oneLine.optional(),
    providers: z.record(name, provider).default({}),
    models: z.record(oneLine, model).default({}),
    roles: z
      .strictObject({
        turn: writer.optional(),
        think: writer.optional(),
        decide: decider.optional(),
      })
      .default({}),
    budget: budget.optional(),
  })
  .prefault({});

function* faultsOfReference(all: Intelligence, path: Path, named: string | undefined, decides: boolean) {
  if (named === undefined) return;
  const found = findModel(all, "turn", named);
  // An entry that has no endpoint is reported where it stands.
  const isEntry = Object.hasOwn(all.models, named);
  const fault = typeof found !== "string" ? misfitOf(found, { decides }) : isEntry ? undefined : found;
  if (fault) yield { path, message: fault + (isEntry ? "" : didYouMean(named, Object.keys(all.models))) };
}

function* faultsOfModels(all: Intelligence): Generator<Finding> {
  for (const [key, { provider, kind, reasoning, fallback, escalate }] of Object.entries(all.models)) {
    const at = (...path: string[]): Path => ["models", key, ...path];
    const found = findModel(all, "turn", key);
    if (typeof found !== "string") {
      if ((kind === "decision") !== (found.via.dialect === "decisions"))
        yield { path: at(), message: "a model of kind: decision and a provider of dialect: decisions go together" };
      if (reasoning?.budget && found.via.dialect !== "anthropic")
        yield { path: at("reasoning", "budget"), message: "only the anthropic dialect takes a reasoning budget" };
    } else if (provider === undefined) yield { path: at(), message: found };
    else {
      const hint = didYouMean(provider, Object.keys(all.providers));
      yield { path: at("provider"), message: `there is no provider "${provider}"${hint}` };
    }
    if (reasoning && kind !== "reasoning") yield { path: at("reasoning"), message: "reasoning needs kind: reasoning" };
    yield* faultsOfReference(all, at("fallback"), fallback, kind === "decision");
    yield* faultsOfReference(all, at("escalate"), escalate, true);
  }
}

/** The references that lead nowhere, or to a model of the wrong kind. */
export function faultsOfIntelligence(all: z.output<typeof intelligence>): Finding[] {
  const { model, roles } = all;
  const faults: Finding[] = [
    ...faultsOfModels(all),
    ...faultsOfReference(all, ["model"], model, true),
    ...Object.entries(roles).flatMap(([role, bound]) => [
      ...faultsOfReference(all, ["roles", role], bound?.model, role === "decide"),
    ]),
  ];
  if (model && roles.turn && model !== roles.turn.model)
    faults.push({ path: ["model"], message: "it is the same setting as roles.turn; keep one" });
  const placed = faults.map(({ path, message }) => ({
    path: ["intelligence", ...path],
    message: `intelligence.${path.join(".")}: ${message}`,
  }));
  return [...placed, ...faultsOfBudget(all.budget, all, ["intelligence", "budget"])];
}
