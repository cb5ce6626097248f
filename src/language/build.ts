/** The workflow that a build runs. Its attempts are written out, so the run's record holds each one. */
import { BUILD, CHECK_DRAFT, MAX_ATTEMPTS, MAX_LIVE_BUILDS } from "../protocol/builds.ts";
import type { JsonObject } from "../values/json.ts";
import type { Definition } from "./definition.ts";
import { hashOf } from "./hash.ts";
import { recompile } from "./workflow.ts";

export const ATTEMPT_NUMBERS = Array.from({ length: MAX_ATTEMPTS }, (_, index) => index + 1);

const afterFailure = (number: number): JsonObject => ({
  depends_on: `check_${number}`,
  when: `!steps.check_${number}.output.valid`,
});

function attempt(number: number): JsonObject {
  const request = (of: number): string =>
    of === 1 ? "{{ inputs.description }}" : `{{ steps.check_${of - 1}.output.complaint }}`;
  const context = ATTEMPT_NUMBERS.slice(0, number - 1).flatMap((earlier) => [
    { role: "user", content: request(earlier) },
    { role: "assistant", content: `{{ steps.check_${earlier}.output.quoted }}` },
  ]);
  const [draft, check] = [`draft_${number}`, `check_${number}`];
  return {
    [draft]: {
      kind: "agent",
      ...(number === 1 ? { depends_on: "start" } : afterFailure(number - 1)),
      system: "{{ inputs.guide }}",
      context,
      instruction: request(number),
      tools: [],
      retry: { max: 2, backoff: "2s" },
    },
    [check]: { kind: CHECK_DRAFT, depends_on: draft, answer: `{{ steps.${draft}.output }}` },
    [`done_${number}`]: {
      kind: "finish",
      depends_on: check,
      when: `steps.${check}.output.valid`,
      output: `{{ steps.${check}.output.text }}`,
    },
  };
}

export function buildWorkflow(): Definition {
  const message = `the draft still has errors after ${MAX_ATTEMPTS} attempts`;
  const document = {
    name: BUILD,
    durable: true,
    concurrency: { max_runs: MAX_LIVE_BUILDS },
    steps: {
      start: { kind: "manual" },
      ...Object.assign({}, ...ATTEMPT_NUMBERS.map(attempt)),
      give_up: { kind: "fail", ...afterFailure(MAX_ATTEMPTS), message },
    },
  };
  return recompile(document, hashOf(document));
}
