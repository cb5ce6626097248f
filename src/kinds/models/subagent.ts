/** An agent in a run of its own, which can outlive its step and be cancelled by itself. */
import { z } from "zod";
import { isTemplated } from "../../expressions/placeholders.ts";
import { PRIORITIES } from "../../protocol/admission.ts";
import type { ChildNews } from "../../protocol/children.ts";
import { letter } from "../../protocol/letters.ts";
import type { Ending } from "../../protocol/runs.ts";
import { SUBAGENT, SUBAGENT_MODES, type SubagentMode, type SubagentPlan } from "../../protocol/subagents.ts";
import type { JsonObject } from "../../values/json.ts";
import { MAX_REQUEST_BYTES } from "../../values/limits.ts";
import { type Finding, json, name, text } from "../../values/shapes.ts";
import { checkFits } from "../../values/size.ts";
import { didYouMean } from "../../values/text.ts";
import { atMostOneOf, runId } from "../fields.ts";
import { type Action, defineKind, done, type Failure, fail, type Limits, type Success } from "../kind.ts";
import { FOLLOWING, outcomeOf } from "../runs/following.ts";
import { startChild } from "../runs/workflow.ts";
import { defineForm } from "../waits/form.ts";
import { checkModel, type ModelLiterals, model, modelLiterals, warnOfModel } from "./asking.ts";
import { briefing, checkServers } from "./briefing.ts";

/** A template has these too. */
export const subagentFields = {
  mode: z.enum(SUBAGENT_MODES).optional(),
  model,
  priority: z.enum(PRIORITIES).optional(),
  durable: z.boolean().optional(),
  ...briefing,
};

/** It has a mode once its plan is made. */
type Memo = { mode?: SubagentMode };

function checkTemplate(written: JsonObject, { subagents }: Limits): Finding[] {
  const { template } = written;
  if (template === undefined) {
    if (!("instruction" in written)) return [{ path: [], message: 'kind "subagent" requires instruction or template' }];
    if ("params" in written) return [{ path: ["params"], message: "params go only with a template", atKey: true }];
    const message = "subagents.allow_freeform is false, so it needs a template";
    return subagents?.allow_freeform === false ? [{ path: ["instruction"], message, atKey: true }] : [];
  }
  const findings = ["instruction", "tools", "servers"].flatMap((key) => atMostOneOf(written, "template", key));
  const known = subagents && Object.keys(subagents.templates);
  if (!known || typeof template !== "string" || isTemplated(template) || known.includes(template)) return findings;
  const message = `the configuration has no subagent template "${template}"${didYouMean(template, known)}`;
  return [...findings, { path: ["template"], message }];
}

function checkSubagent(written: JsonObject, limits: Limits): Finding[] {
  const { templates = {}, defaults } = limits.subagents ?? {};
  const name = String(written.template);
  const template = Object.hasOwn(templates, name) ? templates[name] : undefined;
  const model = written.model ?? (isTemplated(name) ? name : (template?.model ?? defaults?.model));
  const inherited = { skills: template?.skills, servers: template?.servers, ...written, model };
  const whole: JsonObject = JSON.parse(JSON.stringify(inherited));
  const faults = [...checkModel(whole, "turn", limits), ...checkServers(whole, limits)];
  return [
    ...checkTemplate(written, limits),
    ...faults.map((fault) => (String(fault.path[0]) in written ? fault : { ...fault, path: ["kind"] })),
  ];
}

/** However the subagent has ended, the step is done. */
function reportOf(ending: Ending): Success | Failure {
  const { run: handle, status, output: result, error, lost } = ending;
  return lost ? outcomeOf(ending) : done({ handle, status, result, error });
}

/** Under an `output_schema` the result is the whole output, which has no place for a status. */
function concluding(ending: Ending, { output_schema }: ModelLiterals): Success | Failure {
  const { run, status, output, error, lost } = ending;
  if (!output_schema || lost) return reportOf(ending);
  return status === "completed" ? done(output) : fail(`subagent ${run} ended ${status}: ${error}`);
}

export const subagent = defineKind({
  name: "subagent",
  group: "wait",
  summary: "Has an agent work on an instruction in a child run, with the tools that are granted to subagents",
  output:
    "`{handle, status, result, error}`, or the result under an `output_schema`; unless `sync`, `{handle, status, mode}`",
  asks: true,
  fields: {
    instruction: text.optional(),
    template: name.optional(),
    params: z.record(z.string(), json).optional(),
    ...subagentFields,
  },
  literals: { ...modelLiterals, on_replay: z.enum(["retry", "skip", "fail"]).default("retry") },
  check: checkSubagent,
  warn: warnOfModel,

  begin(fields, { tokensLeft }): Action<Memo> {
    const { instruction, mode, model, priority, durable, context, tools, servers, limits, output_contract } = fields;
    const { template, params = {}, skills, budget = tokensLeft, output_schema, on_replay } = fields;
    const brief = {
      ...{ instruction, mode, model, priority, durable, context, tools, servers, limits, output_contract, skills },
      output_schema: output_schema?.source,
      on_replay,
    };
    const request = { brief, template, params, maxTokens: Math.max(1, Math.min(budget, tokensLeft)) };
    checkFits([instruction ?? null, context ?? null, output_contract ?? null, params], MAX_REQUEST_BYTES);
    return { type: "wait", memo: {}, busy: true, ask: letter("Subagents", undefined, "plan", request) };
  },

  onHeard(value, memo: Memo, context, literals) {
    const heard = value as SubagentPlan | ChildNews | Ending;
    if ("refusal" in heard) return fail(heard.refusal);
    if ("hash" in heard) {
      const { hash, inputs, mode } = heard;
      const child = { name: SUBAGENT, hash, inputs, mode: mode === "warm" ? "async" : mode };
      return { ...startChild(child, {}, context), memo: { mode } } as Action<Memo>;
    }
    if (!("started" in heard))
      return { type: "spend", tokens: heard.tokens ?? 0, ending: concluding(heard, literals), child: heard.run };
    const { started: child, status } = heard;
    if (memo.mode === "sync") return { type: "wait", memo, child };
    return { ...done({ handle: child, status, mode: memo.mode ?? null }), isHandle: true, child };
  },
});

export const onSubagent = defineForm("subagent", {
  summary: "Waits for a subagent to end, however it ends",
  output: ["handle", "status", "result", "error"],
  fields: { subagent: runId },
  begin: ({ subagent: run }, context) => FOLLOWING.begin({ run }, context),
  onHeard: (ending, run: string) => (ending ? reportOf(ending as Ending) : FOLLOWING.onHeard(ending, run)),
});
