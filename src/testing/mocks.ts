/**
 * A mocked step keeps all but its kind's work: its fields are rendered and checked, and its guard, retries, timeout,
 * policies and routing are the engine's. In place of that work it makes one call, which the test answers.
 */
import { z } from "zod";
import { type Action, done, fail, type Kind } from "../kinds/kind.ts";
import { concluding } from "../kinds/runs/workflow.ts";
import type { Call } from "../protocol/calls.ts";
import { END_STATUSES } from "../protocol/runs.ts";
import type { BuiltInCall } from "../protocol/tools.ts";
import type { Answer } from "../simulation/simulation.ts";
import { asText, type Json, mapValues } from "../values/json.ts";
import { check, type Finding, json, labels } from "../values/shapes.ts";
import type { Attempt } from "./schema.ts";
import type { Target } from "./targets.ts";

export type Mock = { target: Target; attempts: Attempt[] };

export const lowerCased = (headers: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));

const httpReply = z.strictObject({
  status: z.int().min(100).max(599).optional(),
  ok: z.boolean().default(true),
  headers: labels.default({}),
  body: json.optional(),
  json: json.optional(),
});

const childEnding = z.strictObject({
  run: z.string().default("mocked"),
  status: z.enum(END_STATUSES).default("completed"),
  output: json.default(null),
  error: z.string().nullable().default(null),
  workflow: z.string().optional(),
  mode: z.string().optional(),
});

interface Judge {
  shape: z.ZodType;
  conclude(output: Json, memo: unknown, kind: Kind): Action;
}

/** The kinds that judge what comes back, so that a mocked 503 fails as a real one does. */
const JUDGES: Record<string, Judge> = {
  http: {
    shape: httpReply,
    conclude(output, memo, kind) {
      const { ok, status = ok ? 200 : 500, headers, json, body } = httpReply.parse(output ?? {});
      const text = body === undefined ? (JSON.stringify(json) ?? "") : asText(body);
      return kind.onReply?.({ status, headers: lowerCased(headers), body: text }, memo) as Action;
    },
  },
  workflow: {
    shape: childEnding,
    conclude(output, memo) {
      const { workflow, mode } = memo as { workflow: string; mode: string };
      const ending = childEnding.parse(output ?? {});
      return mode === "sync"
        ? concluding({ ...ending, workflow, principal: null })
        : done({ run: ending.run, workflow, mode });
    },
  },
};

function whyUnmockable({ kind, callback }: Target["step"]): string | undefined {
  if (kind.group === "start") return "it is a start; give the test a payload";
  if (kind.contains) return `it is a ${kind.name}; mock the steps inside it`;
  if (kind.group === "control" || kind.group === "data") return `a step of kind ${kind.name} calls nothing`;
  if (kind.group === "wait" && (kind.onVotes || callback)) return "an entry of events answers this step";
}

export function checkMock({ target: { step }, attempts }: Mock): Finding[] {
  const bar = whyUnmockable(step);
  if (bar) return [{ path: [], message: bar, atKey: true }];
  const shape = JUDGES[step.kind.name]?.shape;
  return attempts.flatMap(({ output }, index) => {
    const findings = shape && check(shape, output ?? {}, `the output of kind "${step.kind.name}"`).findings;
    const at = attempts.length > 1 ? [index, "output"] : ["output"];
    return (findings ?? []).map((finding) => ({ ...finding, path: [...at, ...finding.path] }));
  });
}

const MOCKED: BuiltInCall = { type: "built-in", name: "mock", args: {}, caller: { grantee: "workflows" } };

export const isMocked = (call: Call): boolean => call.type === "built-in" && call.name === MOCKED.name;

/** Whoever makes a call enforces its timeout. A child run or a wait is no call, so its step does the waiting. */
export function answerOf(kind: Kind, { output, error, takes }: Attempt): Answer {
  const isCall = kind.group === "call";
  const value = mapValues({ output, error, takes: isCall ? 0 : takes }, (part) => part ?? null);
  return { result: { type: "reply", value }, delayMs: isCall ? takes : 0 };
}

type Memo = { own: unknown; output: Json; error: string | null };

export function standInFor(kind: Kind): Kind {
  const { name, group, summary, defaultTimeoutMs, timeoutOf, remote } = kind;
  const conclude = ({ own, output, error }: Memo): Action =>
    error !== null ? fail(error) : (JUDGES[name]?.conclude(output, own, kind) ?? done(output));
  return {
    ...{ name, group, summary, defaultTimeoutMs, timeoutOf, remote, gathers: true },
    async begin(fields, context) {
      const action = await kind.begin(fields, context);
      if (action.type === "fail") return action;
      return { type: "call", call: MOCKED, memo: name in JUDGES && "memo" in action ? action.memo : null };
    },
    onReply(reply, own) {
      const { takes, ...attempt } = reply as Omit<Memo, "own"> & { takes: number };
      const memo = { own, ...attempt };
      return takes ? { type: "wait", memo, wakeInMs: takes } : conclude(memo);
    },
    onWake: (memo) => conclude(memo as Memo),
  };
}
