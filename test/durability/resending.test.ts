/** When a partition changes leader, Restate's ingress sends each open call again, under the key that it gave it. */
import { join } from "node:path";
import { Pool } from "undici";
import { afterAll, expect, test } from "vitest";
import { messageWith } from "../../src/protocol/format.ts";
import { signalKey } from "../../src/protocol/signals.ts";
import { clientOf } from "../support/restate.ts";
import { chain, serve } from "../support/stepwell.ts";

const note = { kind: "wait", on: "signal", signal: "note" };
const heard = ["first", "second"].map((step) => `{{ steps.${step}.output.payload }}`);
const served = await serve({ workflows: [{ name: "notes", ...chain({ first: note, second: note }, heard) }] });
const ingress = new Pool("http://localhost", { socketPath: join(served.dataDir, "restate/stepwell/ingress.sock") });
const restate = clientOf(served);
afterAll(() => Promise.all([ingress.close(), restate.close()]).then(() => served.dispose()));

async function sendTwice(path, input) {
  const headers = { "content-type": "application/json", "idempotency-key": "resent" };
  const request = { method: "POST", path: `/Stepwell${path}`, headers, body: JSON.stringify(messageWith(input)) };
  const send = async () => (await ingress.request(request)).body.json();
  return [await send(), await send()];
}

test("a signal that the ingress sends again arrives once", async () => {
  const { id: run } = await served.begin("notes");
  await sendTwice(`Signal/${signalKey("note")}/send`, { signal: "note", payload: "one", from: "ops", run });
  await served.ok("POST", "/v1/signals", { name: "note", payload: "two", run });
  expect((await served.ended(run)).output).toEqual(["one", "two"]);
});

test("a vote or a callback that the ingress sends again is not told that it lost to itself", async () => {
  const waiter = { run: "gone", ticket: "" };
  const ballot = { type: "approve", by: "ops", at: Date.now() };
  const votes = await sendTwice("Gate/gone.1/cast", { ...waiter, required: 1, deadlineAt: null, ballot });
  expect(votes).toMatchObject([{ type: "counted" }, { type: "counted" }]);
  expect(await sendTwice("Wait/gone.2/decide", { waiter, verdict: { type: "heard", value: 1 } })).toEqual([true, true]);
});

test("Restate keeps the reply of each handler that the ingress can call, except those that only read", async () => {
  const { services } = await restate.admin("GET", "/services");
  const forgetful = services.flatMap((service) =>
    service.handlers
      .filter((handler) => service.public && handler.public)
      .filter((handler) => (handler.idempotency_retention ?? service.idempotency_retention) === "0s")
      .map((handler) => `${service.name.replace("Stepwell", "")}.${handler.name}`),
  );
  expect(forgetful.sort().join(" ")).toBe(
    [
      "Artifact.describe Artifact.get CallbackPath.list Catalog.read Definition.get Loop.next Memory.get",
      "Run.callback Run.chunk Run.follow Run.gate Run.gates Run.history Run.openInstances Run.summary Run.view",
      "Run.viewInTurn Schedule.next Task.notes Task.pushes",
    ].join(" "),
  );
});
