/**
 * What a kind is. A kind has no side effects: it returns an action, and the engine carries that out.
 * The engine may ask again with the same arguments, once it has loaded data that an expression needed.
 */

import type { z } from "zod";
import type { Expression } from "../expressions/expression.ts";
import type { Placement } from "../expressions/template.ts";
import type { Operations } from "../protocol/actions.ts";
import type { Call } from "../protocol/calls.ts";
import type { GateTerms, Vote } from "../protocol/gates.ts";
import type { Intelligence } from "../protocol/intelligence.ts";
import type { Letter, Waiter } from "../protocol/letters.ts";
import type { EventGrant, McpPurpose, ToolFilter } from "../protocol/mcp-calls.ts";
import type { ModelCall, ModelMessage, ModelReply } from "../protocol/model-calls.ts";
import type { Principal } from "../protocol/principals.ts";
import type { Cause, EndStatus, RunSettings, RunSummary } from "../protocol/runs.ts";
import type { SpanLink } from "../protocol/spans.ts";
import type { SubagentSettings } from "../protocol/subagents.ts";
import type { Lineage } from "../protocol/triggers.ts";
import type { WebhookRequest } from "../protocol/webhooks.ts";
import type { Json, JsonObject, Path } from "../values/json.ts";
import type { JsonSchema } from "../values/json-schema.ts";
import type { Finding } from "../values/shapes.ts";
import type { GateNotify } from "./waits/gate-notify.ts";
import type { WebhookAuth } from "./webhook-fields.ts";

export const WRITE_MODES = ["overwrite", "append", "merge", "union"] as const;
export type WriteMode = (typeof WRITE_MODES)[number];
export type Write = { name: string; mode?: WriteMode; value: Json };

export type Failure = {
  type: "fail";
  error: string;
  output?: Json;
  timedOut?: boolean;
  /** Another attempt cannot help. */
  final?: boolean;
  retryAfterMs?: number;
  /** The run's, if this failure ends it. */
  cause?: Cause;
  /** Goes here, whatever `on_error` says. */
  goto?: string;
};

export type Success = {
  type: "done";
  output: Json;
  /** Stands for the output in the run's record. Later steps still read the output. */
  shown?: Json;
  /** The output names work that goes on. `output_schema` is for what comes of that. */
  isHandle?: true;
  write?: Write;
  goto?: string;
  checkpoint?: { name: string | null };
  tell?: Letter[];
};

/** Waits to hear a value. A step that hears one may wait again, and keeps the letters that it does not replace. */
export type Wait<Memo> = {
  type: "wait";
  memo: Memo;
  /** Ends the words "It waits for", in the step's record. */
  waitsFor?: string;
  /** Its reply is heard within the slice, unless it is null. */
  ask?: Letter;
  tell?: Letter[];
  /** Sent at the timeout, for someone else to say whether the wait has expired. */
  expire?: Letter;
  /** Sent however the attempt ends. */
  leave?: Letter[];
  /** Sent unless something that it heard, or the reply to a later call, ends the attempt. */
  abandon?: Letter[];
  /** Sent if something that it heard ends the attempt. */
  acknowledge?: Letter[];
  wakeInMs?: number;
  /** What it waits for is work that it has set going, so the step and its run are `running`. */
  busy?: boolean;
  /** From now on, `onChange` is asked whenever the steps or the variables that it sees have changed. */
  watches?: boolean;
  /** The whole run is paused until the attempt ends. What the step hears is an `Asker`. */
  pauses?: { reason: string | null };
};

/** Calls a model. The engine keeps the attempt's messages, counts its tokens and holds it to the budgets. */
export type Consult<Memo = unknown> = {
  type: "consult";
  memo: Memo;
  /** The attempt's first. Each later one is the same, with all that has been said since. */
  call?: ModelCall;
  maxTokens?: { limit: number; setting: string };
  /** A model's own turn is among the messages only once it is said. */
  say?: ModelMessage[];
  /** From now on, in place of the first call's. */
  model?: string;
};

export type Answer = ModelReply & { call: Omit<ModelCall, "messages"> };

/** Which instance of a body: an element or a pass by number, a branch by name, or the only one. */
export type Slot = number | string | null;

/** `memo` is saved with the step, and comes back when the call, the wait or a body ends. */
export type Action<Memo = unknown> =
  | Success
  | Failure
  | Wait<Memo>
  | Consult<Memo>
  | { type: "finish"; status: EndStatus; output: Json; reason?: string }
  /** Counts the tokens that another run has used for this step, which then ends. */
  | { type: "spend"; tokens: number; ending: Success | Failure }
  | { type: "refuse"; error: string; output: Json }
  | { type: "call"; call: Call; memo: Memo }
  | { type: "sleep"; forMs: number; memo: Memo }
  | { type: "gate"; terms: GateTerms; notify?: GateNotify }
  | { type: "callback"; path?: string }
  /** `onPart` hears how the part ended. With a null `memo`, the attempt ends as the part does. `say` is a `Consult`'s. */
  | { type: "part"; part: PartName; input: unknown; memo: Memo | null; say?: ModelMessage[] }
  | { type: "contain"; memo: Memo; items?: Json[] }
  | { type: "steer"; memo: Memo; open: Slot[]; wakeInMs?: number };

export const done = (output: Json): Success => ({ type: "done", output });
export const fail = (error: string): Failure => ({ type: "fail", error });
export const failForGood = (error: string): Failure => ({ type: "fail", error, final: true });
export const timeOut = (error: string): Failure => ({ type: "fail", error, timedOut: true });

/** Some of these are getters, which a spread would lose. Derive another context with `Object.create`. */
export interface StepContext {
  id: string;
  now: number;
  idempotencyKey: string;
  /** This attempt, for whoever is to answer it. */
  self: Waiter;
  /** Names this attempt among those of all runs. */
  attemptId: string;
  /** Counts from 1. */
  attempt: number;
  run: Readonly<RunSummary & { settings: RunSettings; actor?: Principal; lineage?: Lineage; parentSpan?: SpanLink }>;
  /** The step has `on_error: continue`. */
  tolerant: boolean;
  fanOut: number;
  /** Until the run is at its limit. */
  tokensLeft: number;
  /** No part of the field, or of what stands at this path in it, comes from the run's data. */
  isWrittenOut(...path: string[]): boolean;
  evaluate(expression: Expression, locals?: JsonObject): Json | Promise<Json>;
  holds(expression: Expression, locals?: JsonObject): Promise<boolean>;
}

export type BodyEnd = { slot: Slot; output: Json; error?: string; cause?: Cause };

/** A step that has bodies, as its kind sees it. */
export interface Container<Memo> {
  memo: Memo;
  branches: string[];
  open: number;
  /** How many of its first elements a retry keeps. They make no call. */
  kept: number;
  ended: number;
  endedBytes: number;
  item(index: number): Json;
  /** In the order in which the bodies ended. */
  end(index: number): BodyEnd;
  ends(): BodyEnd[];
  outputs(): Json[];
}

export interface Route {
  target: string;
  path: Path;
  /** The target is one of several arms, and runs only when chosen. */
  choice?: boolean;
}

/** What the configuration allows, as far as it is known where the definition loads. */
export type Limits = {
  fanOut?: number;
  streams?: string[];
  /** Whether there is a mail server. */
  email?: boolean;
  connectors?: string[];
  peers?: string[];
  /** Those that are granted to workflows. */
  workflowTools?: string[];
  /** The names of the configuration's. */
  workflows?: string[];
  intelligence?: Intelligence;
  skills?: string[];
  subagents?: SubagentSettings;
  /** By connector. */
  actions?: ReadonlyMap<string, { mcp?: string; openapi?: string; operations?: Operations }>;
  mcpServers?: (ToolFilter & { name: string; event_grants?: EventGrant[] })[];
  mcpPurposes?: Partial<Record<McpPurpose, string>>;
};

/** How a step takes a call to its URL. None of it is rendered, since the call may come before the step begins. */
export interface Callback {
  auth?: WebhookAuth;
  /** For the call's body. */
  schema?: JsonSchema;
  /** The run variable that gets the URL. */
  variable?: string;
  /** What the step hears. */
  outputOf(request: WebhookRequest): Json;
}

export type Shape = Record<string, z.ZodType>;
type Parsed<Fields extends Shape> = { [Key in keyof Fields]: z.output<Fields[Key]> };
type Later<Value> = Value | Promise<Value>;

export interface Kind<Fields extends Shape = Shape, Literals extends Shape = Shape, Memo = unknown> {
  name: string;
  aliases?: string[];
  /** For a form of `wait`: the `on` that chooses it. */
  form?: string;
  group: "start" | "control" | "data" | "wait" | "state" | "call";
  summary: string;
  /** All the keys that its output can have, or else a description of it. A start's output is its payload. */
  output?: readonly string[] | string;
  /** Rendered just before each attempt, then parsed. */
  fields?: Fields;
  /** Taken as written, when the definition loads. */
  literals?: Literals;
  /** The field that holds its steps. */
  contains?: "body" | "branches";
  defaultTimeoutMs?: number;
  /** It asks a keeper, so it spends from a slice's budget as a call does. */
  asks?: boolean;
  /** Its output wraps a value that may itself be at the limit for one. */
  gathers?: boolean;
  /** A step that has this field is of that kind instead, under the same name. */
  variant?: { field: string; kind: Kind };
  /** It takes `breaker` and `rate`. */
  remote?: boolean;

  /** For a start: the keeper to arm. `own` is a key that no other start has. */
  keeper?(literals: Parsed<Literals>, own: string): Pick<Letter, "service" | "key">;
  callback?(literals: Parsed<Literals>): Callback;
  /** A bound on an attempt that its own fields set, beside `timeout`. */
  timeoutOf?(fields: Parsed<Fields>): number | undefined;
  placementAt?(path: Path): Placement;
  /** Faults that involve several fields, as they are written. */
  check?(written: JsonObject, limits: Limits): Finding[];
  /** What loads, but cannot be what its author meant. */
  warn?(written: JsonObject, limits: Limits): Finding[];
  routes?(literals: Parsed<Literals>): Route[];
  /** The names that it adds for its own expressions and for its bodies. */
  localNames?(literals: Partial<Parsed<Literals>>): string[];
  /** Where the name and the mode of the variable that it writes are written. */
  writesAt?: { name: Path; mode: Path };

  begin(fields: Parsed<Fields> & Parsed<Literals>, context: StepContext): Later<Action<NoInfer<Memo>>>;
  onReply?(reply: Json, memo: Memo): Action<Memo>;
  onAnswer?(answer: Answer, memo: Memo, context: StepContext, literals: Parsed<Literals>): Later<Action<Memo>>;
  /** Without it, or if it gives nothing, a call that gets no reply fails the attempt. */
  onNoReply?(error: string, memo: Memo): Action<Memo> | undefined;
  /** `child` is a run that the step has started, for its record. */
  onHeard?(
    value: Json,
    memo: Memo,
    context: StepContext,
    literals: Parsed<Literals>,
  ): Later<Action<Memo> & { child?: string }>;
  onPart?(
    outcome: Success | Failure,
    memo: Memo,
    context: StepContext,
    literals: Parsed<Literals>,
  ): Later<Action<Memo>>;
  onChange?(memo: Memo, context: StepContext, literals: Parsed<Literals>): Later<Action<Memo>>;
  onWake?(memo: Memo, context: StepContext, literals: Parsed<Literals>): Later<Action<Memo>>;
  /** Without it, or if it gives nothing, the attempt ends `timeout`. */
  onTimeout?(memo: Memo, context: StepContext): Action<Memo> | undefined;
  onVotes?(votes: Vote[], literals: Parsed<Literals>): Action<Memo>;
  /** Asked once it contains, then whenever a body ends or its timer is due. */
  steer?(
    container: Container<Memo>,
    context: StepContext,
    literals: Parsed<Literals>,
    end?: BodyEnd,
  ): Later<Action<Memo>>;
  localsOf?(container: Container<Memo>, slot: Slot, literals: Parsed<Literals>): JsonObject;
}

export type PartName = "listTools" | "callTool" | "askApproval";

/** Work that several kinds share. It acts as a kind does, until it is done or has failed. */
export interface Part<Input = unknown, Memo = unknown>
  extends Pick<Kind<Shape, Shape, Memo>, "onReply" | "onNoReply" | "onHeard" | "onWake" | "onVotes"> {
  begin(input: Input, context: StepContext): Later<Action<Memo>>;
}

export const definePart = <Input, Memo>(part: Part<Input, Memo>): Part => part as Part;

/** Infers the types of a kind's fields from its schemas. */
export const defineKind = <
  Fields extends Shape = Record<never, never>,
  Literals extends Shape = Record<never, never>,
  Memo = null,
>(
  kind: Kind<Fields, Literals, Memo>,
): Kind => kind as unknown as Kind;
