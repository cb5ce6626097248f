/** The workflow that a subagent runs. What may be data reaches it as inputs, and so is never taken for a template. */
import { type Brief, SUBAGENT, WARM_SIGNAL } from "../protocol/subagents.ts";
import { type Json, type JsonObject, mapValues } from "../values/json.ts";

const DEFAULT_IDLE_MS = 3_600_000;

const withoutUnset = (fields: object): JsonObject => JSON.parse(JSON.stringify(fields));

/** Takes a turn for each signal, with all that was said before, until none comes for `inputs.idle`. */
function keptWarm(agent: JsonObject): JsonObject {
  const instruction = "iteration == 0 ? inputs.instruction : last.message";
  const context = "iteration == 0 ? inputs.context : last.said";
  const turn = `[{"role": "user", "content": ${instruction}}, {"role": "assistant", "content": steps.turn.output}]`;
  const next = { kind: "wait", on: "signal", signal: WARM_SIGNAL, timeout: "{{ inputs.idle }}", on_error: "continue" };
  const value = {
    said: `CEL: (${context}) + ${turn}`,
    result: "{{ steps.turn.output }}",
    message: "{{ steps.next.output.payload | null }}",
    over: "CEL: steps.next.error != null",
  };
  const steps = {
    turn: { ...agent, instruction: `CEL: ${instruction}`, context: `CEL: ${context}` },
    next: { ...next, depends_on: "turn" },
    keep: { kind: "template", depends_on: "next", value },
  };
  return { kind: "iterate", until: "last.over", body: { steps } };
}

export function subagentWorkflowOf(brief: Brief): { document: JsonObject; inputs: Json } {
  const { mode, priority, durable, output_schema, skills, on_replay, context = [], limits = {}, ...rest } = brief;
  const isWarm = mode === "warm";
  const deadline = limits.deadline && { ms: limits.deadline };
  const fields = withoutUnset({ ...rest, context, limits: { ...limits, deadline } });
  const agent = {
    kind: "agent",
    ...mapValues(fields, (_, key) => `{{ inputs.${key} }}`),
    output_schema,
    skills,
    on_replay,
  };
  const steps = {
    start: { kind: "manual" },
    work: { ...(isWarm ? keptWarm(withoutUnset(agent)) : agent), depends_on: "start" },
    done: { kind: "finish", depends_on: "work", output: `{{ steps.work.output${isWarm ? ".result" : ""} }}` },
  };
  return {
    document: withoutUnset({ name: SUBAGENT, concurrency: { max_runs: "unlimited" }, priority, durable, steps }),
    inputs: isWarm ? { ...fields, idle: deadline || { ms: DEFAULT_IDLE_MS } } : fields,
  };
}
