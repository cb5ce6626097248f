/** A workflow once it has loaded: checked, compiled, and the same wherever its hash is. */

import type { Expression } from "../expressions/expression.ts";
import type { Template } from "../expressions/template.ts";
import type { Callback, Kind, WriteMode } from "../kinds/kind.ts";
import type { Overflow, Priority } from "../protocol/admission.ts";
import type { Budget } from "../protocol/budgets.ts";
import type { Audience } from "../protocol/principals.ts";
import type { WorkflowTool } from "../protocol/tools.ts";
import type { JsonObject } from "../values/json.ts";
import type { JsonSchema } from "../values/json-schema.ts";
import type { Fields } from "./fields.ts";
import type { Policies } from "./policies.ts";
import type { RetryPolicy } from "./retry.ts";

export interface Definition {
  name: string;
  hash: string;
  description: string | null;
  /** As written, with the configuration's `vars` in place. */
  document: JsonObject;
  armed: boolean;
  graph: Graph;
  starts: Step[];
  /** By site, from the top level and every body. */
  callbacks: ReadonlyMap<string, Callback>;
  /** By site, the steps that have a compensation. */
  compensations: ReadonlyMap<string, Step>;
  inputs?: JsonSchema;
  outputs?: JsonSchema;
  variables: ReadonlyMap<string, Variable>;
  key?: Template;
  access?: Audience;
  tool?: WorkflowTool;
  /** Without it, the workflow has no limit of its own. */
  concurrency?: Concurrency;
  priority: Priority;
  /** Without it, `store.durability.work` decides. */
  durable?: boolean;
  maxSteps?: number;
  maxTokens?: number;
  /** For each run by itself. */
  budget?: Budget;
  deadlineMs?: number;
  /** How long its runs may go on once it is changed or removed. Without it, they go on to their end. */
  cancelAfterMs?: number;
}

export type Concurrency = { maxRuns: number; overflow: Overflow; byKey: boolean };
export type Variable = { schema?: JsonSchema; reducer?: WriteMode };

/** The top level, or one body. */
export interface Graph {
  steps: Step[];
  byId: ReadonlyMap<string, Step>;
  sinks: Step[];
}

export interface Step extends Links {
  id: string;
  /** Its place in its graph, and in a scope's list of states. */
  index: number;
  /** Names it within the whole definition. */
  site: string;
  kind: Kind;
  fields: Fields;
  literals: Record<string, unknown>;
  /** By branch name; the one body of other containers is under "". */
  bodies: ReadonlyMap<string, Graph>;
  when?: Expression;
  /** The step that asks its decision guard. That has its dependencies, and takes the edges to it. */
  guard?: Step;
  retry?: RetryPolicy;
  /** The workflow's default. The step's own is among its fields. */
  timeoutMs?: number;
  onError: "fail" | "continue" | { goto: string };
  onTimeout?: string;
  onReplay: "retry" | "skip" | "fail";
  outputSchema?: JsonSchema;
  policies?: Policies;
  callback?: Callback;
  compensation?: Compensation;
}

/** The graph has one step. `words` hold every name that its expressions mention. */
export type Compensation = { graph: Graph; words: ReadonlySet<string> };

export interface Links {
  needs: Step[];
  /** The steps that can route to it, other than by sending the run back. */
  routers: Step[];
  /** The steps that need it, and those that it can route forward to. */
  followers: Step[];
  /** It runs only when routed to, or where the arms of a choice meet. */
  routedOnly: boolean;
}

/** The id of the top-level step that a site is, or lies in. */
export const outermostOf = (site: string): string => site.split(/[.{]/, 1)[0] ?? "";

/** The step and all that follows it. */
export function downstreamOf(step: Step): Set<Step> {
  const reached = new Set([step]);
  for (const { followers } of reached) for (const follower of followers) reached.add(follower);
  return reached;
}

/** It waits for people, or some of its tool calls do. */
export const opensGates = ({ kind, literals }: Step): boolean =>
  kind.onVotes !== undefined || literals.approve !== undefined;

/** Those of its bodies and its compensations too. */
export const everyStepOf = ({ steps }: Graph): Step[] =>
  steps.flatMap((step) => [
    step,
    ...[...step.bodies.values(), step.compensation?.graph ?? []].flat().flatMap(everyStepOf),
  ]);
