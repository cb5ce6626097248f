/** A request to a `webhook` start. All that needs no state is decided here, and the rest by its `Intake`. */
import { type Environment, type Expression, Meter } from "../../expressions/expression.ts";
import { holds } from "../../expressions/fields.ts";
import type { WebhookAuth } from "../../kinds/webhook-fields.ts";
import { prepareStart } from "../../language/starts.ts";
import { keyOfParts } from "../../protocol/keys.ts";
import { hasEnded } from "../../protocol/runs.ts";
import { faultInSignal } from "../../protocol/signals.ts";
import type { Intake, Taken, WebhookRequest } from "../../protocol/webhooks.ts";
import { currentSpan } from "../../telemetry/current-span.ts";
import { asText, type Json, type JsonObject, valueAt } from "../../values/json.ts";
import { MIB } from "../../values/limits.ts";
import { messageOf, shorten } from "../../values/text.ts";
import type { Deployment } from "../deployment.ts";
import { wholeValue } from "../presenting.ts";
import { Refusal } from "../refusal.ts";
import { awaitEnd } from "../runs.ts";
import { newRunId } from "../starting.ts";
import { admit, authForPath } from "./auth.ts";
import { type Arrival, checkStorable } from "./requests.ts";
import type { StartRoute } from "./routes.ts";
import { signingOf } from "./signatures.ts";

const SYNC_WAIT_MS = 60_000;
/** A payload, which holds the body twice, and the inputs, within one Restate message. */
const MAX_INTAKE_BYTES = 30 * MIB;

export type Answer =
  /** The request is durable, and its work is still to be done. */
  | { type: "accepted"; status?: number; body: JsonObject }
  /** Nothing is left to do. A `warning` is for the log. */
  | { type: "settled"; body: JsonObject; warning?: string }
  | { type: "limited"; retryAfterMs: number };

const unfit = (error: unknown, subject = ""): never => {
  throw new Refusal("unfit", shorten(subject + messageOf(error), 2000));
};

async function render(field: string, expression: Expression, seeing: Environment): Promise<Json> {
  try {
    return await expression.evaluate(seeing);
  } catch (error) {
    return unfit(error, `${field}: `);
  }
}

/** The same for each delivery of one event, if the request says which it is. */
async function idOf(
  { definition, start, terms }: StartRoute,
  auth: WebhookAuth,
  request: WebhookRequest,
  { headers }: Arrival,
  seeing: Environment,
) {
  const { idempotency } = terms;
  let key: Json | undefined;
  if (idempotency === true)
    key = (auth.hmac && signingOf(auth.hmac).eventId?.(request)) ?? request.headers["idempotency-key"];
  // As it arrived, since a name such as `Idempotency-Token` is taken out of the request as a credential's.
  else if (typeof idempotency === "string") key = valueAt(headers, [idempotency.toLowerCase()]);
  else if (idempotency) key = await render("idempotency", idempotency, seeing);
  return (key ?? "") === "" ? undefined : keyOfParts("webhook", definition.name, start.id, asText(key ?? ""));
}

async function workOf(
  deployment: Deployment,
  route: StartRoute,
  payload: WebhookRequest,
  seeing: Environment,
  id: string,
): Promise<Intake["work"]> {
  const { definition, start, terms } = route;
  if (terms.into) {
    const subject = asText(await render("into.subject", terms.into.subject, seeing));
    return { stream: terms.into.stream, event: { id, subject, data: payload, correlation: null } };
  }
  const { settings } = await deployment.catalog();
  const firing = { start, payload, instance: settings.instance, now: seeing.now };
  const prepared = await prepareStart(definition, firing).catch(unfit);
  const origin = { principal: null, parentSpan: currentSpan.getStore() };
  return { run: { id, hash: definition.hash, start: start.id, payload, ...prepared, ...origin, settings } };
}

async function signalOf(
  { terms }: StartRoute,
  payload: WebhookRequest,
  seeing: Environment,
): Promise<Intake["signal"]> {
  if (!terms.signal) return undefined;
  const signal = { signal: asText(await render("signal", terms.signal, seeing)), payload, from: "webhook" };
  const fault = faultInSignal(signal);
  return fault ? unfit(fault) : signal;
}

async function take({ restate }: Deployment, id: string, intake: Intake): Promise<Taken> {
  const { work, repeatable, rate, slots, signal } = intake;
  checkStorable(intake as unknown as Json, MAX_INTAKE_BYTES);
  // With nothing to look up and only one thing to do, it spares an invocation.
  if ("run" in work && !(repeatable || rate || slots || signal))
    return { type: "started", run: await restate.call("Run", id, "start", work.run) };
  return restate.call("Intake", id, "take", intake);
}

async function answerTo(
  deployment: Deployment,
  { definition, terms }: StartRoute,
  id: string,
  taken: Taken,
  gone: () => AbortSignal,
): Promise<Answer> {
  const { respond, into, parallelism, on_overflow } = terms;
  const status = typeof respond === "object" ? respond.status : undefined;
  const about = { run_id: id, workflow: definition.name };
  switch (taken.type) {
    case "started": {
      if ("turnedAway" in taken.run) {
        if (taken.run.turnedAway === "full") throw new Refusal("unavailable", taken.run.message);
        return { type: "settled", body: { status: "dropped" } };
      }
      const run =
        respond === "sync" && (await awaitEnd(deployment, taken.run, { waitMs: SYNC_WAIT_MS, signal: gone() }));
      if (!run || !hasEnded(run.status)) return { type: "accepted", status, body: { ...about, status: "accepted" } };
      const output = await wholeValue(deployment, id, run.output);
      return { type: "settled", body: { ...about, status: run.status, output, error: run.error } };
    }
    case "appended":
      return { type: "accepted", status, body: { status: "appended", id, seq: taken.seq } };
    case "duplicate":
      return { type: "settled", body: { status: "duplicate", ...(into ? { id } : { run_id: id }) } };
    case "limited":
      return taken;
    case "busy":
      if (on_overflow === "drop") return { type: "settled", body: { status: "dropped" } };
      throw new Refusal(
        "unavailable",
        `this webhook has as many live runs as its parallelism of ${parallelism} allows`,
      );
    case "unfit":
      return unfit(taken);
    case "full":
    case "undeclared":
      throw new Refusal("unavailable", taken.message);
  }
}

export async function deliver(
  deployment: Deployment,
  route: StartRoute,
  arrival: Arrival,
  gone: () => AbortSignal,
): Promise<Answer> {
  const { definition, start, terms } = route;
  const auth = authForPath(deployment, terms.auth);
  const payload = await admit(deployment, auth, arrival);
  // Slack sends no events to a URL until it has echoed this.
  if (auth.hmac?.scheme === "slack" && valueAt(payload.body, ["type"]) === "url_verification")
    return { type: "settled", body: { challenge: valueAt(payload.body, ["challenge"]) ?? null } };

  const now = Date.now();
  const env = { instance: (await deployment.catalog()).settings.instance, ts: now };
  const seeing: Environment = { names: { ...payload, payload, env }, now, meter: new Meter(), random: Math.random };
  const verdict = terms.filter ? await holds(terms.filter, seeing).catch(messageOf) : true;
  if (verdict === false) return { type: "settled", body: { status: "filtered" } };
  if (verdict !== true) {
    const warning = `the filter of start "${start.id}" of workflow "${definition.name}" failed: ${verdict}`;
    return { type: "settled", body: { status: "filtered", detail: `the filter failed: ${verdict}` }, warning };
  }

  const known = await idOf(route, auth, payload, arrival, seeing);
  const id = known ?? newRunId();
  const { rate, parallelism, on_overflow } = terms;
  const taken = await take(deployment, id, {
    webhook: `${definition.name}/${start.id}`,
    work: await workOf(deployment, route, payload, seeing, id),
    signal: await signalOf(route, payload, seeing),
    repeatable: known !== undefined,
    rate,
    slots: parallelism === undefined ? undefined : { limit: parallelism, queues: on_overflow === "queue" },
  });
  return answerTo(deployment, route, id, taken, gone);
}
