/** The ways in which an attempt ends, and what each means for its step, its scope and the run. */
import { type Action, type Failure, fail, type Success } from "../kinds/kind.ts";
import { retryDelayMs } from "../language/retry.ts";
import type { Cause, SettledStatus } from "../protocol/runs.ts";
import type { Stored } from "../protocol/stored.ts";
import { measured } from "../values/ajv.ts";
import type { Json } from "../values/json.ts";
import { MAX_DURATION_MS, MAX_GATHERED_BYTES, MAX_VALUE_BYTES } from "../values/limits.ts";
import { messageOf, shorten } from "../values/text.ts";
import { endBody } from "./bodies.ts";
import { OPERATIONS_PER_STEP, seededRandom } from "./compute.ts";
import { MAX_ERROR_LENGTH, type Machine } from "./machine.ts";
import type { Place, Scope } from "./place.ts";
import { reportOutcome } from "./policies/clearance.ts";
import { markIfKept } from "./retrying/keeping.ts";
import { note } from "./retrying/tracing.ts";
import { enqueue, hasFailed, isBusy, isLive, review, route } from "./scheduler.ts";
import { setTimer } from "./timers.ts";

type ActionOf<Type> = Extract<Action, { type: Type }>;

const failureOf = ({ id, state }: Place): string => `step "${id}" failed: ${state.error}`;

function storeOutput({ data }: Machine, { step }: Place, output: Json): Stored {
  const gathers = step.kind.contains || step.kind.gathers || step.kind.group === "call" || step.kind.name === "finish";
  return data.store(output, gathers ? MAX_GATHERED_BYTES : MAX_VALUE_BYTES);
}

const failScope = async (machine: Machine, scope: Scope, error: string, cause?: Cause): Promise<void> =>
  scope.owner ? endBody(machine, scope, error, cause) : machine.end("failed", error, { cause });

function firstFailure(scope: Scope): string | undefined {
  const failed = scope.graph.steps.map((step) => scope.at(step)).filter(({ state }) => hasFailed(state));
  const [first] = failed.sort((a, b) => (a.state.finishedAt ?? 0) - (b.state.finishedAt ?? 0));
  return first && failureOf(first);
}

/**
 * A body ends when nothing in it is ready or in flight, and has recovered from a failure only if it reached a sink.
 * The top level should have reached a `finish` by then.
 */
export async function closeIfIdle(machine: Machine, scope: Scope): Promise<void> {
  const isClosed = scope.owner ? !machine.state.scopes[scope.key] : machine.hasEnded || machine.state.unwinding;
  if (isClosed || scope.state.steps.some(isBusy)) return;
  if (scope.owner && scope.graph.sinks.some((sink) => isLive(scope.stateOf(sink)))) return endBody(machine, scope);
  const failure = firstFailure(scope);
  if (scope.owner) return endBody(machine, scope, failure);
  if (failure) machine.end("failed", failure);
  else machine.end("stalled", "nothing is left to run, and no finish step was reached");
}

export async function settle(machine: Machine, place: Place, status: SettledStatus, goto?: string): Promise<void> {
  const { scope, step, state } = place;
  const readyBefore = machine.state.ready.length;
  machine.release(place, true);
  if (goto !== undefined) note(place, { goto });
  machine.setStatus(place, status);
  const failure = hasFailed(state) ? failureOf(place) : undefined;
  if (goto === undefined || !route(machine, place, goto, failure)) {
    if (failure) return failScope(machine, scope, failure, state.cause);
    review(machine, scope, step.followers);
  }
  if (machine.state.ready.length === readyBefore) await closeIfIdle(machine, scope);
}

/** The step's `when` is false. */
export async function decline(machine: Machine, place: Place): Promise<void> {
  const status = place.scope.owner ? "skipped" : "pruned";
  place.state.declined = (place.state.declined ?? 0) + 1;
  note(place, { declined: place.state.declined });
  const failure = place.scope.stateOf(place.step.guard ?? place.step).routed?.failure;
  if (failure === undefined) return settle(machine, place, status);
  machine.setStatus(place, status);
  await failScope(machine, place.scope, failure);
}

/** Checks and keeps a step's output and its write, or says why it cannot. */
async function accept(
  machine: Machine,
  place: Place,
  { output, shown, write, isHandle }: Omit<Success, "type">,
): Promise<Failure | undefined> {
  // A schema's work counts as effort, or a slice of many steps could last for minutes.
  const cost = { write: 0, output: 0 };
  const prepared = write
    ? await machine.data.using(() => measured(cost, "write", () => machine.vars.prepare(write)))
    : { value: undefined };
  try {
    if ("error" in prepared) throw prepared.error;
    if (shown !== undefined) place.state.shown = storeOutput(machine, place, shown);
    place.state.output = storeOutput(machine, place, output);
    const schema = isHandle ? undefined : place.step.outputSchema;
    const mismatch = schema && measured(cost, "output", () => schema.mismatch(output, "output"));
    if (mismatch) throw new Error(`the output does not match output_schema: ${mismatch}`);
    if (!write || !prepared.value) return;
    machine.vars.write(write.name, prepared.value);
    machine.changedScopes.add("");
    note(place, { write: { name: write.name, mode: write.mode } });
  } catch (error) {
    return fail(messageOf(error));
  } finally {
    machine.effort += (cost.write + cost.output) / OPERATIONS_PER_STEP;
  }
}

export async function succeed(machine: Machine, place: Place, success: Success): Promise<void> {
  const failure = await accept(machine, place, success);
  if (failure) return failAttempt(machine, place, failure);
  if (machine.state.inheritance) markIfKept(machine, place);
  reportOutcome(machine, place, success);
  machine.tell(success.tell);
  if (success.checkpoint) {
    machine.wantsSave = true;
    machine.history.push({ at: machine.now, type: "checkpoint", step: place.id, name: success.checkpoint.name });
  }
  await settle(machine, place, "done", success.goto);
}

export async function finish(
  machine: Machine,
  place: Place,
  { status, output, reason }: ActionOf<"finish">,
): Promise<void> {
  const mismatch = status === "completed" && machine.definition.outputs?.mismatch(output, "output");
  const failure = mismatch
    ? fail(`the output does not match outputs.schema: ${mismatch}`)
    : await accept(machine, place, { output });
  if (failure) return failAttempt(machine, place, failure);
  machine.release(place, true);
  machine.setStatus(place, "done");
  machine.state.output = place.state.output;
  machine.end(status, reason);
}

export function refuse(machine: Machine, place: Place, { error, output }: ActionOf<"refuse">): void {
  Object.assign(place.state, { error, output: storeOutput(machine, place, output) });
  machine.release(place, true);
  machine.setStatus(place, "failed");
  machine.end("refused", `step "${place.id}" was ${error}`);
}

function nextAttemptAt(
  { state: run, now }: Machine,
  place: Place,
  { final, retryAfterMs = 0 }: Failure,
): number | undefined {
  const { step, state } = place;
  if (final || !step.retry || state.attempt >= step.retry.maxAttempts) return undefined;
  const delayMs = retryDelayMs(step.retry, state.attempt, seededRandom(() => `${run.id}.${place.ticket}.retry`)());
  const at = now + Math.max(delayMs, Math.min(retryAfterMs, MAX_DURATION_MS));
  return at < (state.flight?.retryUntil ?? Number.POSITIVE_INFINITY) ? at : undefined;
}

export async function failAttempt(machine: Machine, place: Place, failure: Failure): Promise<void> {
  const { step, state } = place;
  reportOutcome(machine, place);
  state.error = shorten(failure.error, MAX_ERROR_LENGTH);
  state.cause = failure.cause;
  try {
    if (failure.output !== undefined) state.output = storeOutput(machine, place, failure.output);
  } catch (error) {
    state.error += `; its output was not kept: ${messageOf(error)}`;
  }
  const retryAt = nextAttemptAt(machine, place, failure);
  if (retryAt !== undefined) {
    machine.release(place, true);
    state.flight = { on: "retry" };
    machine.setStatus(place, "suspended");
    return retryAt > machine.now ? setTimer(machine.state, place, "wake", retryAt) : enqueue(machine, place);
  }
  const handler = typeof step.onError === "object" ? step.onError.goto : undefined;
  const goto = failure.goto ?? (failure.timedOut ? step.onTimeout : undefined) ?? handler;
  if (goto !== undefined || step.onError !== "continue")
    return settle(machine, place, failure.timedOut ? "timeout" : "failed", goto);
  state.output ??= storeOutput(machine, place, { error: state.error });
  await settle(machine, place, "done");
}
