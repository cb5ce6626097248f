/** Loads workflows from YAML and runs them on the virtual clock, against the stub routes. */
import { parse } from "yaml";
import { viewOf } from "../../src/engine/view.ts";
import type { Definition } from "../../src/language/definition.ts";
import type { Policy } from "../../src/language/report.ts";
import { compileWorkflow } from "../../src/language/workflow.ts";
import type { CallRequest, MailCall } from "../../src/protocol/calls.ts";
import type { Ballot, CastResult } from "../../src/protocol/gates.ts";
import { type Order, Simulation, type SimulationOptions } from "../../src/simulation/simulation.ts";
import type { VirtualRun } from "../../src/simulation/virtual-run.ts";
import type { Json, JsonObject } from "../../src/values/json.ts";
import { type RecordedCall, stubRoutes } from "./stub-routes.ts";

export const STUB = "http://stub.test";
export const EPOCH = Date.UTC(2027, 0, 15, 12);

type Written = string | object;
const read = (written: Written): JsonObject => (typeof written === "string" ? parse(written) : (written as JsonObject));

/** A document with these steps after a manual `start`, and `top` for its other keys. */
export const flow = (steps: Written, top: Written = {}): JsonObject => ({
  name: "sample",
  ...read(top),
  steps: { start: { kind: "manual" }, ...read(steps) },
});

/** A document in which `step` runs as `it`, and its output is the run's. */
export const around = (step: Written, top: Written = {}): JsonObject =>
  flow(
    {
      it: { depends_on: "start", ...read(step) },
      done: { kind: "finish", depends_on: "it", output: "{{ steps.it.output }}" },
    },
    top,
  );

export const errorsOf = (document: Json, policy?: Policy): string[] =>
  compileWorkflow(document, policy).problems.flatMap(({ severity, message }) => (severity === "error" ? message : []));

export function load(document: Json, policy?: Policy): Definition {
  const { definition, problems } = compileWorkflow(document, policy);
  if (!definition) throw new Error(problems.map(({ message }) => message).join("\n"));
  return definition;
}

/** `others` are more workflows of the deployment. */
export type Options = Partial<SimulationOptions> & Order & { others?: Json[] };
export type Started = { run: VirtualRun; calls: RecordedCall[] };

/** An empty deployment. Unless told otherwise, its runs are saved and restored after every event. */
export function simulate(options: Partial<SimulationOptions> = {}) {
  const { calls, respond } = stubRoutes();
  const simulation = new Simulation({
    now: EPOCH,
    restores: () => true,
    answer({ call }) {
      if (call.type === "mail") {
        const accepted = call.to.map(({ address }) => address);
        return { result: { type: "reply", value: { message_id: `<${call.id}@stub.test>`, accepted } } };
      }
      const { method, url, headers, body = "" } = call;
      const shown = headers.map(([name, parts]) => [
        name.toLowerCase(),
        parts.map((part) => (typeof part === "string" ? part : `<${part.from} ${part.name}>`)).join(""),
      ]);
      const { delayMs, ...value } = respond({ method, url, headers: Object.fromEntries(shown), raw: body });
      return { result: { type: "reply", value }, delayMs };
    },
    ...options,
  });
  return { simulation, world: simulation.world, calls };
}

/** Starts the document by hand, with its own triggers unarmed. */
export async function begin(document: Json, options: Options = {}): Promise<Started> {
  const { simulation, calls } = simulate(options);
  const definition = load(document);
  await simulation.configure([{ ...definition, armed: false }, ...(options.others ?? []).map((other) => load(other))]);
  return { run: await simulation.start(definition, options), calls };
}

/** The run in the shape that the API gives it, with every value in place. */
export function recordOf(run: VirtualRun) {
  const { status, error, cause, output, steps } = viewOf(run.state);
  const byId = Object.fromEntries(steps.map((step) => [step.id, { ...step, output: run.read(step.output) }]));
  return { status, error, cause, output: run.read(output), steps: byId };
}

export async function play(document: Json, options: Options = {}) {
  const { run, calls } = await begin(document, options);
  await run.runUntil();
  return { ...recordOf(run), run, calls, elapsedMs: run.now - EPOCH };
}

/** The output of one step, which must succeed. */
export async function outputOf(step: Written, inputs: Json = {}): Promise<Json> {
  const { status, error, output } = await play(around(step), { inputs });
  if (status !== "completed") throw new Error(`the run is ${status}: ${error}`);
  return output;
}

/** The error of one step, which must load and then fail. */
export async function failureOf(step: Written, inputs: Json = {}): Promise<string> {
  const { status, error, output } = await play(around(step), { inputs });
  if (status !== "failed") throw new Error(`the run is ${status}, with ${JSON.stringify(output)?.slice(0, 200)}`);
  return String(error);
}

export const requestsOf = ({ commands }: VirtualRun): CallRequest[] =>
  commands.flatMap((command) => (command.type === "call" ? command.request : []));

export const mailsOf = (run: VirtualRun): MailCall[] =>
  requestsOf(run).flatMap(({ call }) => (call.type === "mail" ? call : []));

export const approve = (by = "ops"): Ballot => ({ type: "approve", by, at: EPOCH, comment: null });
export const deny = (by = "ops", comment: string | null = null): Ballot => ({ type: "deny", by, at: EPOCH, comment });
export const reply = (answer: Json, by = "ops"): Ballot => ({ type: "answer", by, at: EPOCH, answer, override: false });

/** Runs until the gate of this scoped step is open, and casts the ballot. */
export async function decide(run: VirtualRun, step: string, ballot: Ballot): Promise<CastResult> {
  const find = () => run.openGates.find((gate) => gate.step === step);
  await run.runUntil(() => find() !== undefined);
  const gate = find();
  if (!gate) throw new Error(`the gate of ${step} did not open; the run is ${run.state.status}: ${run.state.error}`);
  return run.cast(gate.id, ballot);
}
