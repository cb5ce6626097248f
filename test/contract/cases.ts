/** What every driver of the engine must do. The cases are data, in `cases/*.yaml`, and know no driver. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import type { Json, JsonObject } from "../../src/values/json.ts";
import type { RecordedCall } from "../support/stub-routes.ts";

/** One thing that an outsider does. Each first waits for what it needs. */
export type Move =
  /** Needs the gate of this scoped step to be open. `by` is one of the operators `ops` and `ops2`. */
  | { type: "approve" | "deny"; step: string; by: string; comment?: string }
  | { type: "answer"; step: string; by: string; answer: Json }
  /** Needs this top-level step to be `running` or `suspended`. */
  | { type: "cancel"; step: string; reason: string };

export interface Expectation {
  /** `completed` unless given. */
  status?: string;
  output?: Json;
  /** A part of the run's error. */
  error?: string;
  /** The status, the output and the attempt count of top-level steps. */
  steps?: Record<string, string>;
  outputs?: JsonObject;
  attempts?: Record<string, number>;
  /** By path: how many calls came, and how many distinct idempotency keys they carried. */
  calls?: Record<string, number>;
  keys?: Record<string, number>;
  /** The paths of all calls. */
  order?: string[];
}

export interface ContractCase {
  name: string;
  /** A whole document. */
  workflow: JsonObject;
  /** A driver adds `stub`, the base URL of a fresh `stubRoutes()`. */
  inputs: JsonObject;
  script: Move[];
  expect: Expectation;
}

export interface ObservedRun {
  status: string;
  output?: unknown;
  error?: string | null;
  steps: Record<string, { status: string; output?: unknown; attempt: number }>;
}

const folder = new URL("cases/", import.meta.url);

/** Keys that start with a dot only hold anchors. */
export const CASES: ContractCase[] = readdirSync(folder)
  .sort()
  .flatMap((file) => {
    const written = parse(readFileSync(new URL(file, folder), "utf8"), { merge: true, maxAliasCount: -1 });
    return Object.entries<Partial<ContractCase> & Pick<ContractCase, "expect">>(written);
  })
  .filter(([name]) => !name.startsWith("."))
  .map(([name, { workflow, inputs = {}, script = [], expect }]) => ({
    name,
    workflow: { name, ...workflow },
    inputs,
    script,
    expect,
  }));

function assertEach<Value>(what: string, expected: Record<string, Value> = {}, actual: (key: string) => unknown): void {
  const found = Object.fromEntries(Object.keys(expected).map((key) => [key, actual(key)]));
  assert.deepEqual({ [what]: found }, { [what]: expected });
}

export function assertOutcome(expected: Expectation, run: ObservedRun, calls: RecordedCall[]): void {
  assert.equal(run.status, expected.status ?? "completed", `the run is ${run.status}: ${run.error}`);
  if ("output" in expected) assert.deepEqual(run.output ?? null, expected.output);
  if (expected.error) assert.ok(run.error?.includes(expected.error), `the error is: ${run.error}`);
  const callsOf = (path: string): RecordedCall[] => calls.filter((call) => call.path === path);
  const keysOf = (path: string) => new Set(callsOf(path).flatMap(({ headers }) => headers["idempotency-key"] ?? []));
  assertEach("steps", expected.steps, (id) => run.steps[id]?.status);
  assertEach("outputs", expected.outputs, (id) => run.steps[id]?.output ?? null);
  assertEach("attempts", expected.attempts, (id) => run.steps[id]?.attempt);
  assertEach("calls", expected.calls, (path) => callsOf(path).length);
  assertEach("keys", expected.keys, (path) => keysOf(path).size);
  const order = calls.map(({ path }) => path);
  if (expected.order) assert.deepEqual(order, expected.order);
}
