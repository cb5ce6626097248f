import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serveForced } from "../support/forced.ts";
import { Remote } from "../support/remote.ts";
import { type Api, until } from "../support/stepwell.ts";
import { errorsOf } from "../support/virtual.ts";
import { assertOutcome, CASES, type Move } from "./cases.ts";

async function make(move: Move, api: Api, id: string): Promise<void> {
  if (move.type === "cancel") {
    const isUnderWay = async () => ["running", "suspended"].includes((await api.get(id)).steps[move.step].status);
    await until(`step ${move.step} to begin`, isUnderWay);
    await api.ok("POST", `/v1/runs/${id}/cancel`, { reason: move.reason });
    return;
  }
  const gate = await api.gateAt(id, move.step);
  const body = move.type === "answer" ? { answer: move.answer } : { decision: move.type, comment: move.comment };
  await api.ok("POST", `/v1/approvals/${gate.id}`, body, { as: move.by });
}

/** The cases that count calls, once more without a journal. One that starts itself as a child needs its own name. */
const EPHEMERAL = CASES.filter(
  ({ expect, workflow }) => expect.calls && !JSON.stringify(workflow.steps).includes(`"${workflow.name}"`),
)
  .map(({ name, workflow, ...rest }, at) => ({
    ...rest,
    name: `not durable: ${name}`,
    workflow: { ...workflow, name: `ephemeral-${at}`, durable: false },
  }))
  .filter(({ workflow }) => !errorsOf(workflow).length);

describe.each(["quick", "effect"] as const)("on Restate, replayed at each await, with %s calls", (path) => {
  let api: Awaited<ReturnType<typeof serveForced>>;
  beforeAll(async () => {
    api = await serveForced({ replay: true, path });
  });
  afterAll(() => api?.dispose());

  const cases = path === "quick" ? [...CASES, ...EPHEMERAL] : CASES;
  test.concurrent.for(cases)("$name", async ({ workflow, inputs, script, expect }, { onTestFinished }) => {
    const remote = await Remote.start();
    onTestFinished(() => remote.close());
    await api.define(workflow.name, workflow);
    const { id } = await api.begin(workflow.name, { stub: remote.url, ...inputs });
    for (const move of script) await make(move, api, id);
    assertOutcome(expect, await api.ended(id), remote.calls);
  });

  test("the handlers were indeed replayed", () => {
    expect([...api.replayed]).toEqual(expect.arrayContaining(["start", "event", "cast"]));
  });

  // Restate retries a handler that strays from its journal, so a run can end well in spite of one.
  test("no handler failed on the way", () => {
    expect(api.complaints).toEqual([]);
  });
});
