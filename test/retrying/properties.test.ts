import fc from "fast-check";
import { expect, test } from "vitest";
import { instanceOf } from "../../src/engine/retrying/precedents.ts";
import { sha256 } from "../../src/values/text.ts";
import { randomWorkflows } from "../support/random-graphs.ts";
import { approve, begin, recordOf, requestsOf } from "../support/virtual.ts";

const RUNS = { seed: 6, numRuns: 40 };
const OK = { type: "reply", value: { status: 200, headers: {}, body: "{}" } };
const BROKEN = { type: "error", error: "broken" };

/** Approves every gate, and cancels the run after this many of its events. */
async function live(run, events = Number.POSITIVE_INFINITY) {
  let left = events;
  await run.runUntil(() => {
    for (const { id } of run.openGates) run.cast(id, approve());
    if (left-- === 0) run.send({ type: "cancel", by: null, reason: null });
    return false;
  });
  return run;
}

async function first(document, seed) {
  const draw = (ticket, below) => Number.parseInt(sha256(seed + ticket).slice(0, 8), 16) % below;
  const answer = ({ run, ticket }) => ({
    result: draw(run + ticket, 5) ? OK : BROKEN,
    delayMs: draw(ticket, 8) * 1000,
  });
  return (await begin(document, { answer })).run;
}

/** A container's own `retry` begins its finished steps again, so only their last entry counts. */
function instancesIn({ history }, status) {
  const last = new Map(
    history.flatMap(({ step, trace }) => (trace && step.attempt ? [[instanceOf(trace.ticket), step]] : [])),
  );
  return [...last].flatMap(([instance, step]) => (step.status === status ? instance : []));
}

test("a completed run that is retried from its finish repeats no call and no question, and has the same output", () =>
  fc.assert(
    fc.asyncProperty(randomWorkflows, fc.nat(), async (document, seed) => {
      const run = await live(await first(document, seed));
      fc.pre(run.state.status === "completed");
      const again = await live(await run.simulation.retry(run, { from: "done" }));
      const tickets = again.commands.flatMap(({ type, request, gate }) =>
        type === "call" ? request.ticket : (gate?.ticket ?? []),
      );
      expect(instancesIn(run, "done").filter((instance) => tickets.map(instanceOf).includes(instance))).toEqual([]);
      expect(recordOf(again).output).toEqual(recordOf(run).output);
    }),
    RUNS,
  ));

test("wherever runs fail or are cancelled, no retry repeats a call that any of them finished", () =>
  fc.assert(
    fc.asyncProperty(
      randomWorkflows,
      fc.nat(),
      fc.array(fc.nat(12), { maxLength: 3 }),
      async (document, seed, cuts) => {
        let run = await live(await first(document, seed), cuts[0]);
        const finished = new Set();
        for (let retries = 1; retries < 4 && run.state.status !== "completed"; retries++) {
          for (const instance of instancesIn(run, "done")) finished.add(instance);
          run = await live(await run.simulation.retry(run), cuts[retries]);
          expect(run.hasEnded).toBe(true);
          expect(requestsOf(run).filter(({ ticket }) => finished.has(instanceOf(ticket)))).toEqual([]);
        }
      },
    ),
    RUNS,
  ));
