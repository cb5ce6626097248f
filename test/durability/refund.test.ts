import { expect, onTestFinished, test } from "vitest";
import { Remote } from "../support/remote.ts";
import { killRestate } from "../support/restate.ts";
import { chain, serve } from "../support/stepwell.ts";

test("a refund survives SIGKILL while it waits and again during a call", { timeout: 300_000 }, async () => {
  const remote = await Remote.start();
  onTestFinished(() => remote.close());
  const refund = chain(
    {
      order: remote.post("/order", { json: { order: "{{ inputs.order }}", amount: 900 } }),
      signoff: { kind: "approval", question: "Refund {{ steps.order.output.json.body.amount }}?", timeout: "1w" },
      pay: remote.post("/pay", { json: "{{ steps.order.output.json.body }}" }),
    },
    { paid: "{{ steps.pay.output.json.body }}", by: "{{ steps.signoff.output.by }}" },
    { name: "refund" },
  );
  const served = await serve({ workflows: [refund] });
  onTestFinished(() => served.dispose());
  const crash = () => {
    killRestate(served);
    return served.crash();
  };

  const { id } = await served.begin("refund", { order: "A1" });
  const [gate] = await served.gates(id);
  expect(gate.question).toBe("Refund 900?");
  await crash();
  expect(await served.gates(id)).toEqual([gate]);
  expect((await served.get(id)).status).toBe("suspended");

  const release = remote.hold("/pay");
  expect((await served.answer(gate, { decision: "approve" }, "ops2")).status).toBe(200);
  const interrupted = await remote.called("/pay");
  await crash();
  release();

  expect(await served.ended(id)).toMatchObject({
    status: "completed",
    output: { paid: { order: "A1", amount: 900 }, by: "ops2" },
    steps: { order: { attempt: 1 }, signoff: { attempt: 1 }, pay: { attempt: 1 } },
  });
  expect(interrupted.key).toMatch(/^[0-9a-f]{32}$/);
  expect(remote.calls).toMatchObject([
    { path: "/order", state: "answered" },
    { path: "/pay", state: "dropped" },
    { path: "/pay", state: "answered", key: interrupted.key, raw: interrupted.raw },
  ]);
  expect(remote.calls[0].key).not.toBe(interrupted.key);
});
