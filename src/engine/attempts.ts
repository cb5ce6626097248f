/** One attempt of a step: its guard, its fields, and the action that its kind asks for. */

import { type Action, fail, timeOut } from "../kinds/kind.ts";
import { formatDuration } from "../values/duration.ts";
import { inMib, MAX_GATE_BYTES, MAX_LETTER_BYTES } from "../values/limits.ts";
import { messageOf, shorten } from "../values/text.ts";
import { announceQuestion } from "./announcements.ts";
import { contain, openBodies } from "./bodies.ts";
import { awaitCall } from "./callbacks.ts";
import { makeCall } from "./calls.ts";
import { compute } from "./compute.ts";
import { decline, failAttempt, finish, refuse, succeed } from "./conclusions.ts";
import { mailGate } from "./gate-mail.ts";
import { noteGiven } from "./given.ts";
import { MAX_ERROR_LENGTH, type Machine } from "./machine.ts";
import { consult, takeUpTalk } from "./models/talk.ts";
import { countTokens, stopsAtLimit } from "./models/tokens.ts";
import { beginPart, endPart } from "./parts.ts";
import { stopsAtBreakpoint } from "./pauses.ts";
import { gateIdOf, type Place } from "./place.ts";
import { cacheKeyOf } from "./policies/cache.ts";
import { countCheckedTime, holdsBack } from "./policies/clearance.ts";
import { countAttempt, inherit } from "./retrying/keeping.ts";
import { digestOf, note } from "./retrying/tracing.ts";
import type { Flight } from "./state.ts";
import { setTimer } from "./timers.ts";
import { prepareUndo } from "./undos.ts";
import { wait } from "./waiting.ts";

export async function passesGuard(machine: Machine, place: Place): Promise<boolean> {
  const { when } = place.step;
  if (!when || place.state.attempt) return true;
  const outcome = await compute(machine, place, ({ holds }) => holds(when));
  if ("error" in outcome) {
    place.state.error = shorten(`when: ${messageOf(outcome.error)}`, MAX_ERROR_LENGTH);
    machine.setStatus(place, "failed");
    machine.end("failed", `step "${place.id}" failed: ${place.state.error}`);
  } else if (!outcome.value) await decline(machine, place);
  return "value" in outcome && outcome.value;
}

/** Under the timed retry policy, a `timeout` also bounds all attempts together. */
function limitsOf(
  { step, state }: Place,
  written: number | undefined,
  now: number,
): Pick<Flight, "timeoutMs" | "retryUntil"> {
  const chosenMs = written ?? step.timeoutMs;
  const timeoutMs = chosenMs ?? step.kind.defaultTimeoutMs;
  const shared = step.retry?.sharesTimeout && chosenMs !== undefined;
  const totalMs = shared ? timeoutMs : step.retry?.maxDurationMs;
  const retryUntil = totalMs === undefined ? undefined : (state.startedAt ?? now) + (state.checkedMs ?? 0) + totalMs;
  return { timeoutMs: shared && retryUntil ? Math.max(1, retryUntil - now) : timeoutMs, retryUntil };
}

export async function begin(machine: Machine, place: Place): Promise<void> {
  const { state } = place;
  if (state.flight?.on === "policy") {
    countCheckedTime(machine, place);
    return launch(machine, place);
  }
  const inherited = machine.state.inheritance && (await inherit(machine, place));
  if (inherited === "kept") return;
  if (!inherited && place.step.when && !(await passesGuard(machine, place))) return;
  if (stopsAtBreakpoint(machine, place)) return;
  if (machine.state.inheritance) countAttempt(machine, place);
  const maxSteps = machine.definition.maxSteps ?? machine.state.settings.maxSteps;
  if (++machine.state.executions > maxSteps) {
    return machine.end("failed", `the run passed its limit of ${maxSteps} step executions (limits.steps)`, {
      cause: "limit",
    });
  }
  machine.release(place);
  state.attempt++;
  state.startedAt ??= machine.now;
  state.output = undefined;
  state.shown = undefined;
  state.error = undefined;
  state.child = undefined;
  if (place.step.compensation) await prepareUndo(machine, place, place.step.compensation.words);
  await launch(machine, place);
}

async function launch(machine: Machine, place: Place): Promise<void> {
  const { step, state } = place;
  let timeout: number | undefined;
  let cacheKey: string | undefined;
  let given: Record<string, unknown> | undefined;
  const outcome = await compute(machine, place, async (context, environment) => {
    const fields = await step.fields.render(environment, (filled) => {
      given = filled;
    });
    const own = step.kind.timeoutOf?.(fields);
    timeout = own ? Math.min(own, fields.timeout ?? own) : fields.timeout;
    const begun = step.kind.begin(Object.assign({}, step.literals, fields), context);
    const action = begun instanceof Promise ? await begun : begun;
    if (step.policies?.cache) cacheKey = await cacheKeyOf(step, action, context, environment);
    return action;
  });
  const { timeoutMs, retryUntil } = limitsOf(place, timeout, machine.now);
  state.flight = { on: "retry", clearance: state.flight?.clearance, timeoutMs, retryUntil };
  const action = "value" in outcome ? outcome.value : fail(messageOf(outcome.error));
  if (step.policies && holdsBack(machine, place, action, cacheKey)) return;
  const entries = machine.history.length;
  await act(machine, place, takeUpTalk(place) ?? action);
  if (given) noteGiven(machine, place, given, entries);
}

/** Asks the step's kind for an action, and carries it out. */
export async function ask(
  machine: Machine,
  place: Place,
  question: Parameters<typeof compute<Action | undefined>>[2],
): Promise<void> {
  const outcome = await compute(machine, place, question);
  const action = "value" in outcome ? outcome.value : fail(messageOf(outcome.error));
  await act(machine, place, action ?? fail(`kind "${place.step.kind.name}" cannot take this event`));
}

export const timedOut = ({ state }: Place): Action =>
  timeOut(`timed out after ${formatDuration(state.flight?.timeoutMs ?? 0)}`);

export function takeOff(machine: Machine, place: Place, on: Flight["on"], memo?: unknown, busy = false): Flight {
  const flight = Object.assign(place.state.flight as Flight, { on, memo });
  const { group } = place.step.kind;
  const works =
    busy ||
    on === "call" ||
    on === "bodies" ||
    (on === "wait" && !flight.part && (group === "state" || group === "call"));
  const status = works ? "running" : "suspended";
  // A step that polls would otherwise fill its history.
  if (status !== place.state.status || (on !== "wait" && !flight.round && !flight.parts))
    machine.setStatus(place, status);
  // Whoever makes a call enforces its timeout.
  if (on !== "call" && flight.timeoutMs)
    setTimer(machine.state, place, "timeout", flight.deadlineAt ?? machine.now + flight.timeoutMs);
  return flight;
}

async function spend(
  machine: Machine,
  place: Place,
  { tokens, ending }: Extract<Action, { type: "spend" }>,
): Promise<void> {
  countTokens(machine, place, tokens);
  if (!(await stopsAtLimit(machine, place, 0))) await act(machine, place, ending);
}

export function act(machine: Machine, place: Place, action: Action): void | Promise<void> {
  const { state: run, now } = machine;
  if (place.state.flight?.part && (action.type === "done" || action.type === "fail"))
    return endPart(machine, place, action);
  switch (action.type) {
    case "part":
      return beginPart(machine, place, action);
    case "done":
      return succeed(machine, place, action);
    case "fail":
      return failAttempt(machine, place, action);
    case "finish":
      return finish(machine, place, action);
    case "refuse":
      return refuse(machine, place, action);
    case "wait":
      return wait(machine, place, action);
    case "callback":
      return awaitCall(machine, place, action.path);
    case "sleep":
      takeOff(machine, place, "sleep", action.memo);
      return setTimer(run, place, "wake", now + action.forMs);
    case "call":
      if (Buffer.byteLength(JSON.stringify(action.call)) > MAX_LETTER_BYTES)
        return failAttempt(machine, place, fail(`as JSON, the call is over the limit of ${inMib(MAX_LETTER_BYTES)}`));
      return makeCall(machine, place, action.call, action.memo);
    case "consult":
      return consult(machine, place, action);
    case "spend":
      return spend(machine, place, action);
    case "gate": {
      const { terms } = action;
      const ticket = place.waitTicket;
      if (JSON.stringify(terms).length > MAX_GATE_BYTES) {
        return act(machine, place, fail(`the question and its details are over the limit of ${inMib(MAX_GATE_BYTES)}`));
      }
      const { timeoutMs, deadlineAt = timeoutMs ? now + timeoutMs : null } = takeOff(machine, place, "gate");
      if (!place.state.flight?.part) note(place, { asked: digestOf(terms) });
      const id = gateIdOf(run, ticket);
      const about = { run: run.id, workflow: run.workflow, step: place.id, ticket, initiator: run.principal };
      const gate = { openedAt: now, id, ...about, ...terms, deadlineAt };
      machine.commands.push({ type: "open-gate", gate });
      announceQuestion(machine, gate);
      machine.history.push({ at: now, type: "gate.opened", gate: id, step: place.id, question: terms.question });
      return action.notify && mailGate(machine, place, gate, action.notify);
    }
    case "contain":
      return contain(machine, place, takeOff(machine, place, "bodies", action.memo), action.items);
    case "steer":
      return openBodies(machine, place, action);
  }
}
