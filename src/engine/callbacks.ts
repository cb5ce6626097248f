/**
 * The steps that wait for a call to a URL of their own.
 *
 * 1. A step has its token from the start of its scope, and the run is saved before any step can see it.
 * 2. The token follows the idempotency key: a retried call, which its server may ignore, hands out the same URL.
 * 3. The promise that decides a call covers the attempt too. One that wins before its attempt begins is held here.
 */

import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { Definition, Step } from "../language/definition.ts";
import { letter } from "../protocol/letters.ts";
import { isSettled } from "../protocol/runs.ts";
import { type OpenCallback, pathKey } from "../protocol/webhooks.ts";
import type { Json } from "../values/json.ts";
import { MAX_VALUE_BYTES } from "../values/limits.ts";
import { awaitedTicket, urlOf } from "./addresses.ts";
import { Machine } from "./machine.ts";
import { gateIdOf, type Place, type Scope } from "./place.ts";
import type { RunState } from "./state.ts";
import { hear, wait } from "./waiting.ts";

const TOKEN_LENGTH = 32;

/** For a driver, which must journal it. */
export const newSecret = (): string => randomBytes(16).toString("hex");

export function issueTokens(machine: Machine, scope: Scope, steps: Iterable<Step>): void {
  const { state: run } = machine;
  if (!run.secret) return;
  for (const step of steps) {
    const place = scope.at(step);
    if (!step.callback || place.state.token) continue;
    place.state.token = createHmac("sha256", run.secret)
      .update(place.idempotencyKey(run))
      .digest("hex")
      .slice(0, TOKEN_LENGTH);
    machine.wantsSave = true;
    announce(machine, place, urlOf(run, scope.key, place.state));
  }
}

/** Writes the URL to the step's variable, if it names one. */
function announce({ vars }: Machine, { step }: Place, url: Json): void {
  const name = step.callback?.variable;
  if (name !== undefined) vars.write(name, ["overwrite", url]);
}

const takesCall = ({ state }: Place): boolean =>
  state.token !== undefined && !state.held && !state.blocked && !isSettled(state.status);

function findToken(machine: Machine, token: string): Place | undefined {
  const given = Buffer.from(token);
  if (given.length !== TOKEN_LENGTH) return undefined;
  for (const [key, { steps }] of Object.entries(machine.state.scopes)) {
    const index = steps.findIndex((step) => step.token && timingSafeEqual(Buffer.from(step.token), given));
    const scope = index < 0 ? undefined : machine.scope(key);
    if (scope) return scope.at(scope.graph.steps[index] as Step);
  }
}

export function openCallback(definition: Definition, run: RunState, token: string, now: number): OpenCallback | null {
  const machine = new Machine(definition, run, async () => null);
  const place = findToken(machine, token);
  if (!place || !takesCall(place)) return null;
  const ticket = awaitedTicket(place.scope.key, place.state);
  // After an outage, a late call can be here before the run's own alarm.
  const isOver = run.timers.some((timer) => timer.at < now && (!("ticket" in timer) || timer.ticket === ticket));
  if (isOver) return null;
  return { wait: gateIdOf(run, ticket), waiter: { run: run.id, ticket }, hash: run.hash, site: place.step.site };
}

/** Takes what was heard for an attempt that is not under way. */
export function hold(machine: Machine, ticket: string, value: Json): void {
  const place = machine.placeOf(ticket);
  if (place && takesCall(place) && awaitedTicket(place.scope.key, place.state) === ticket)
    place.state.held = machine.data.store(value, MAX_VALUE_BYTES);
}

/** With a `path`, the step also listens there for as long as it waits. */
export async function awaitCall(machine: Machine, place: Place, path?: string): Promise<void> {
  const { state: run, data, now } = machine;
  const { state, ticket } = place;
  const { held, token = "" } = state;
  if (held) {
    delete state.held;
    return hear(machine, place, await data.load(() => data.read(held)));
  }
  const promise = gateIdOf(run, ticket);
  const expire = letter("Wait", promise, "decide", { waiter: { run: run.id, ticket }, verdict: { type: "expired" } });
  const leave = [letter("Wait", promise, "run", null)];
  if (path === undefined) return wait(machine, place, { type: "wait", memo: null, expire, leave });
  const listener = { run: run.id, token, since: now };
  const ask = letter("CallbackPath", pathKey(path), "open", listener);
  leave.push(letter("CallbackPath", pathKey(path), "close", listener));
  announce(machine, place, (run.settings.urls?.webhooks ?? "") + path);
  // No step hands the path out before it is open.
  machine.wantsSave = true;
  wait(machine, place, { type: "wait", memo: null, ask, expire, leave });
}
