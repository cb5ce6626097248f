import type { Principal } from "../protocol/principals.ts";
import { faultInSignal, type Sending, signalKey } from "../protocol/signals.ts";
import type { Json } from "../values/json.ts";
import type { Deployment } from "./deployment.ts";
import { onlyOf, requireGrant } from "./permissions.ts";
import { Refusal } from "./refusal.ts";

/** A broadcast answers once it has been through every armed wait. */
const BROADCAST_TIMEOUT_MS = 600_000;

/** Gives how many waits it woke, once the signal is durable. */
export async function sendSignal(
  { restate }: Deployment,
  principal: Principal,
  { name, payload = null, run }: { name: string; payload?: Json; run?: string },
): Promise<{ delivered: number }> {
  requireGrant(principal, "workflow.signal");
  const { id } = principal;
  const sending: Sending = { signal: name, payload, from: id, principal: id, run, onlyOf: onlyOf(principal) };
  const fault = faultInSignal(sending);
  if (fault) throw new Refusal("unfit", fault);
  const patience = run === undefined ? { timeoutMs: BROADCAST_TIMEOUT_MS } : {};
  const delivery = await restate.call("Signal", signalKey(name), "send", sending, patience);
  if ("delivered" in delivery) return delivery;
  throw new Refusal(delivery.reason === "ended" ? "conflict" : delivery.reason, delivery.message);
}
