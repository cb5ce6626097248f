/** When a partition changes leader, Restate's ingress sends each open call to an object again, under the key that it gave it. */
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

test("a signal that the ingress sends again arrives once", async () => {
  const { id: run } = await served.begin("notes");
  const request = {
    method: "POST",
    path: `/StepwellSignal/${signalKey("note")}/send`,
    headers: { "content-type": "application/json", "idempotency-key": "resent" },
    body: JSON.stringify(messageWith({ signal: "note", payload: "one", from: "ops", run })),
  };
  for (let times = 0; times < 2; times++) await (await ingress.request(request)).body.dump();
  await served.ok("POST", "/v1/signals", { name: "note", payload: "two", run });
  expect((await served.ended(run)).output).toEqual(["one", "two"]);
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
