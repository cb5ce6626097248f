/** When a partition changes leader, Restate's ingress sends each open call again. Here a proxy sends every one twice. */
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { Pool } from "undici";
import { afterAll, expect, test } from "vitest";
import { signalKey } from "../../src/protocol/signals.ts";
import { RestateClient } from "../../src/restate/client.ts";
import { chain, serve } from "../support/stepwell.ts";

const note = { kind: "wait", on: "signal", signal: "note" };
const heard = ["first", "second"].map((step) => `{{ steps.${step}.output.payload }}`);
const served = await serve({ workflows: [{ name: "notes", ...chain({ first: note, second: note }, heard) }] });
const socket = (name) => join(served.dataDir, "restate", "stepwell", `${name}.sock`);
const ingress = new Pool("http://localhost", { socketPath: socket("ingress") });

const proxy = createServer(async (request, response) => {
  const sent = { method: "POST", path: request.url, headers: request.headers, body: await buffer(request) };
  await (await ingress.request(sent)).body.dump();
  const { statusCode, headers, body } = await ingress.request(sent);
  body.pipe(response.writeHead(statusCode, headers));
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const address = { ingress: `http://127.0.0.1:${proxy.address().port}`, admin: `unix:${socket("admin")}` };
const restate = new RestateClient({ ...address, prefix: "Stepwell" });
afterAll(() => Promise.all([restate.close(), proxy.close(), ingress.close(), served.dispose()]));

test("a signal that is sent again arrives once", async () => {
  const { id: run } = await served.begin("notes");
  for (const payload of ["one", "two"])
    await restate.call("Signal", signalKey("note"), "send", { signal: "note", payload, from: "ops", run });
  expect((await served.ended(run)).output).toEqual(["one", "two"]);
});

test("a vote or a callback that is sent again does not lose to itself, and another one does lose", async () => {
  const waiter = { run: "gone", ticket: "" };
  const ballot = { type: "approve", by: "ops", at: Date.now() };
  const vote = () => restate.call("Gate", "gone.1", "cast", { ...waiter, required: 1, deadlineAt: null, ballot });
  expect([await vote(), await vote()]).toMatchObject([{ type: "counted" }, { type: "closed" }]);
  const callBack = () => restate.call("Wait", "gone.2", "decide", { waiter, verdict: { type: "heard", value: 1 } });
  expect([await callBack(), await callBack()]).toEqual([true, false]);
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
