/** Makes one brief of a subagent's step, its template and the defaults, and stores the workflow for that. */
import { hashOf } from "../language/hash.ts";
import { subagentWorkflowOf } from "../language/subagents.ts";
import {
  type Brief,
  HOLE,
  type SubagentRequest,
  type SubagentSettings,
  type SubagentTemplate,
} from "../protocol/subagents.ts";
import { asText, type JsonObject, mapValues } from "../values/json.ts";
import { JsonSchema } from "../values/json-schema.ts";
import { messageOf } from "../values/text.ts";
import { defineStateless } from "./keeper.ts";

/** In one pass, so a value that looks like a hole stays as it is. */
function filledIn({ params, ...template }: SubagentTemplate, given: JsonObject): Brief {
  const defaults = Object.entries(params).flatMap(([key, param]) =>
    param.default === undefined ? [] : [[key, param.default]],
  );
  const values: JsonObject = { ...Object.fromEntries(defaults), ...given };
  const mismatch = new JsonSchema({
    properties: mapValues(params, ({ type, enum: among }) => ({ type, ...(among && { enum: among }) })),
    required: Object.keys(params).filter((key) => params[key]?.required),
    additionalProperties: false,
  }).mismatch(values, "params");
  if (mismatch) throw new Error(mismatch);
  const textOf = (key: string): string => (Object.hasOwn(values, key) ? asText(values[key] ?? null) : "");
  return { ...template, instruction: template.instruction.replaceAll(HOLE, (_, key) => textOf(key)) };
}

function briefOf({ brief, template: name, params, maxTokens }: SubagentRequest, settings?: SubagentSettings): Brief {
  const { templates = {}, defaults = {}, allow_freeform = true } = settings ?? {};
  if (name === undefined && !allow_freeform)
    throw new Error("subagents.allow_freeform is false, so it needs a template");
  if (name !== undefined && !Object.hasOwn(templates, name))
    throw new Error(`the configuration has no subagent template "${name}"`);
  const template = name === undefined ? {} : filledIn(templates[name] as SubagentTemplate, params);
  const limits = { ...defaults.limits, ...template.limits, ...brief.limits };
  const whole = {
    ...defaults,
    ...template,
    ...brief,
    context: [...(template.context ?? []), ...(brief.context ?? [])],
    limits: { ...limits, tokens: Math.min(limits.tokens ?? maxTokens, maxTokens) },
  };
  if (whole.mode === "warm" && whole.durable === false)
    throw new Error("a warm subagent waits for signals, so it must be durable");
  return whole;
}

export const subagents = defineStateless("Subagents", {
  async plan(ctx, request) {
    const brief = await ctx.once(async ({ catalog }) => {
      const { subagents } = await catalog();
      try {
        return briefOf(request, subagents);
      } catch (error) {
        return messageOf(error);
      }
    });
    if (typeof brief === "string") return { refusal: brief };
    const { document, inputs } = subagentWorkflowOf(brief);
    const hash = hashOf(document);
    await ctx.call("Definition", hash, "put", document);
    return { hash, inputs, mode: brief.mode ?? "sync" };
  },
});
