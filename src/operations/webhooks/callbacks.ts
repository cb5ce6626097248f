/** A call that ends a wait. It goes by the run's record and the wait's promise, and never takes the run's lock. */
import type { Callback } from "../../kinds/kind.ts";
import { isRunId } from "../../protocol/reach.ts";
import type { CallbackAddress } from "../../protocol/webhooks.ts";
import { MAX_VALUE_BYTES } from "../../values/limits.ts";
import type { Deployment } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import { admit, authForPath } from "./auth.ts";
import { type Arrival, checkStorable } from "./requests.ts";

/** False if the run has no such wait, or something else ends it first. */
async function offer(deployment: Deployment, { run, token }: CallbackAddress, arrival: Arrival, atPath: boolean) {
  const { restate, store } = deployment;
  const open = isRunId(run) && (await restate.call("Run", run, "callback", { token }));
  if (!open) return false;
  const { auth, schema, outputOf } = (await store.definition(open.hash)).callbacks.get(open.site) as Callback;
  // A token cannot be guessed, but a path can.
  const request = await admit(deployment, atPath ? authForPath(deployment, auth) : (auth ?? { none: true }), arrival);
  const mismatch = schema?.mismatch(request.body, "body");
  if (mismatch) throw new Refusal("unfit", mismatch);
  const value = outputOf(request);
  checkStorable(value, MAX_VALUE_BYTES);
  return restate.call("Wait", open.wait, "decide", {
    waiter: open.waiter,
    verdict: { type: "heard", value },
    closes: true,
  });
}

/** A wrong, a used and an expired token get one answer, which does not tell whether the run exists. */
export async function callBack(deployment: Deployment, address: CallbackAddress, arrival: Arrival): Promise<void> {
  if (!(await offer(deployment, address, arrival, false))) throw new Refusal("missing", "Invalid or expired webhook");
}

/** Ends the oldest of these waits that is still open, if there is one. */
export async function callPath(deployment: Deployment, waits: CallbackAddress[], arrival: Arrival): Promise<boolean> {
  for (const address of waits) if (await offer(deployment, address, arrival, true)) return true;
  return false;
}
