/** The eleven `workflow.*` tools: their arguments, and who is offered each. */
import { z } from "zod";
import { duration } from "../values/duration.ts";
import type { JsonObject } from "../values/json.ts";
import { check, json } from "../values/shapes.ts";
import { MAX_REASON_LENGTH } from "./pauses.ts";
import { isGranted } from "./principals.ts";
import { type Caller, callerOf, GRANTEES, type Grantee, isChosen, type Tool } from "./tools.ts";

interface BuiltIn {
  description: string;
  args: z.ZodType;
  grantees: readonly Grantee[];
  /** These are offered it only if their `grants` name it. */
  withGrant?: Grantee[];
  readOnly?: true;
}

const run = z.string().describe("The id of a run");
const name = z.string().describe("The name of a workflow");
const timeout = duration.optional().describe('How long to wait, such as "30s"');
const definition = z.union([z.record(z.string(), json), z.string()]).describe("A workflow, as an object or as YAML");

const runOrName = [
  (args: { run?: string; name?: string }) => (args.run === undefined) !== (args.name === undefined),
  "give either run or name",
] as const;

const BUILT_INS = {
  "workflow.run": {
    description: "Starts a run of a workflow. With wait, it returns the run's output if the run ends in time.",
    args: z.strictObject({
      name,
      inputs: z.record(z.string(), json).optional().describe("They must match the workflow's input schema"),
      start: z.string().optional().describe("The start step to fire"),
      wait: z.boolean().default(false),
      timeout,
    }),
    grantees: ["root", "workflows", "user", "agent"],
  },
  "workflow.status": {
    description: "Tells how one run stands, or lists the latest runs: of the workflow that is named, or of all.",
    args: z.strictObject({ run: run.optional(), name: name.optional() }),
    grantees: GRANTEES,
    readOnly: true,
  },
  "workflow.list": {
    description: "Lists the workflows that you can run, with their input and output schemas.",
    args: z.strictObject({}),
    grantees: GRANTEES,
    readOnly: true,
  },
  "workflow.wait": {
    description: "Waits for a run to end, and returns its output. If the status is not final yet, call it again.",
    args: z.strictObject({ run, timeout }),
    grantees: ["root", "workflows", "user", "agent"],
    readOnly: true,
  },
  "workflow.cancel": {
    description: "Cancels a run.",
    args: z.strictObject({ run, reason: z.string().max(MAX_REASON_LENGTH).optional() }),
    grantees: ["root", "workflows", "user"],
    withGrant: ["agent"],
  },
  "workflow.signal": {
    description: "Sends a signal to one run, or to every wait and start that listens for its name.",
    args: z.strictObject({ name: z.string().describe("The signal"), payload: json.optional(), run: run.optional() }),
    grantees: ["root", "workflows", "subagents"],
    withGrant: ["user", "agent"],
  },
  "workflow.pause": {
    description: "Pauses a run, at once or before a step. Given a workflow's name, it disarms that workflow's starts.",
    args: z
      .strictObject({ run: run.optional(), name: name.optional(), before_step: z.string().optional() })
      .refine(...runOrName)
      .refine(({ run, before_step }) => before_step === undefined || run, "before_step goes only with run"),
    grantees: ["root", "user"],
  },
  "workflow.resume": {
    description: "Resumes a paused run. Given a workflow's name, it arms that workflow's starts.",
    args: z.strictObject({ run: run.optional(), name: name.optional() }).refine(...runOrName),
    grantees: ["root", "user"],
  },
  "workflow.create": {
    description: "Defines a new workflow.",
    args: z.strictObject({ definition, arm: z.boolean().optional().describe("Goes over the definition's armed") }),
    grantees: ["root"],
  },
  "workflow.update": {
    description: "Replaces a workflow that was created at runtime. Runs in progress keep their version.",
    args: z.strictObject({ name, definition }),
    grantees: ["root"],
  },
  "workflow.delete": {
    description: "Deletes a workflow that was created at runtime.",
    args: z.strictObject({ name }),
    grantees: ["root"],
  },
} satisfies Record<string, BuiltIn>;

export type BuiltInName = keyof typeof BUILT_INS;
export type ArgsOf<Name extends BuiltInName> = z.output<(typeof BUILT_INS)[Name]["args"]>;

export const BUILT_IN_NAMES = Object.keys(BUILT_INS) as BuiltInName[];

function isOffered({ grantee, principal }: Caller, name: BuiltInName): boolean {
  const { grantees, withGrant = [] }: BuiltIn = BUILT_INS[name];
  return (
    grantees.includes(grantee) || (withGrant.includes(grantee) && principal !== undefined && isGranted(principal, name))
  );
}

/** A step gives its principal no built-in that they lack themselves, unless its author chose that one by name. */
function mayCallBuiltIn(caller: Caller, name: BuiltInName): boolean {
  const { principal } = caller;
  return isOffered(caller, name) && (!principal || isChosen(caller, name) || isOffered(callerOf(principal), name));
}

export const isReadOnly = (name: BuiltInName): boolean => "readOnly" in BUILT_INS[name];

function toolOf(name: BuiltInName): Tool {
  const { description, args } = BUILT_INS[name];
  const { $schema: _, ...inputSchema } = z.toJSONSchema(args, { io: "input" }) as JsonObject;
  return { name, description, inputSchema, target: { type: "built-in" } };
}

let tools: Tool[] | undefined;

export function builtInsFor(caller: Caller): Tool[] {
  tools ??= BUILT_IN_NAMES.map(toolOf);
  return tools.filter(({ name }) => mayCallBuiltIn(caller, name as BuiltInName));
}

export class BadArgumentsError extends Error {}

export function parseArgs<Name extends BuiltInName>(name: Name, given: JsonObject): ArgsOf<Name> {
  // Many models send null for an argument that they mean to leave out.
  const args = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const { value, findings } = check(BUILT_INS[name].args, args, `tool "${name}"`);
  if (findings) throw new BadArgumentsError(findings.map(({ message }) => message).join("; "));
  return value as ArgsOf<Name>;
}
