import fc from "fast-check";
import { expect, test } from "vitest";
import type { RunState } from "../../src/engine/state.ts";
import type { Graph } from "../../src/language/definition.ts";
import type { CallResult } from "../../src/protocol/calls.ts";
import { isSettled, type StepStatus } from "../../src/protocol/runs.ts";
import type { VirtualRun } from "../../src/simulation/virtual-run.ts";
import type { JsonObject } from "../../src/values/json.ts";
import { sha256 } from "../../src/values/text.ts";
import { randomWorkflows } from "../support/random-graphs.ts";
import { approve, begin, deny, load, requestsOf } from "../support/virtual.ts";

const OK: CallResult = { type: "reply", value: { status: 200, headers: {}, body: "{}" } };
const BROKEN: CallResult = { type: "error", error: "broken" };

interface World {
  seed: number;
  /** Which events a restore follows, in rotation. */
  restores?: boolean[];
  /** Events for attempts that are over come again, with another outcome. */
  echoes?: boolean;
}

/** The seed alone decides how each call and gate ends, and when. */
async function live(
  document: JsonObject,
  { seed, restores = [false], echoes }: World,
  watch?: (run: VirtualRun) => void,
) {
  const draw = (ticket: string, below: number) => Number.parseInt(sha256(seed + ticket).slice(0, 8), 16) % below;
  let events = 0;
  const { run } = await begin(document, {
    restores: () => restores[events++ % restores.length] === true,
    answer: ({ ticket }) => ({ result: draw(ticket, 5) ? OK : BROKEN, delayMs: draw(ticket, 8) * 1000 }),
  });
  let seen = 0;
  await run.runUntil(() => {
    watch?.(run);
    for (const command of run.commands.slice(seen)) {
      if (command.type === "open-gate" && draw(command.gate.ticket, 4))
        run.cast(command.gate.id, draw(command.gate.ticket, 3) ? approve() : deny());
      if (!echoes) continue;
      // Echoes fall between whole milliseconds: any event fires the timers that are due, and could break a tie.
      if (command.type === "call") run.send({ type: "result", ticket: command.request.ticket, result: BROKEN }, 7000.5);
      if (command.type === "abort") run.send({ type: "result", ticket: command.ticket, result: OK }, 0.5);
      if (command.type === "close-gate")
        run.send({ type: "gate", ticket: command.ticket, outcome: { type: "timeout" } }, 0.5);
    }
    seen = run.commands.length;
    return false;
  });
  return run;
}

const traceOf = ({ state, history, commands }: VirtualRun): string =>
  JSON.stringify({ state, history, commands }, sorted, 1);
const sorted = (_: string, value: unknown): unknown =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

const RUNS = { seed: Number(process.env.PROPERTY_SEED ?? 1), numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };
const TIMEOUT_MS = 120_000;

function holds(name: string, check: (document: JsonObject, seed: number, restores: boolean[]) => Promise<void>): void {
  const property = fc.asyncProperty(randomWorkflows, fc.nat(), fc.array(fc.boolean(), { minLength: 1 }), check);
  test(name, () => fc.assert(property, RUNS), TIMEOUT_MS);
}

holds("a run always ends, and leaves nothing open", async (document, seed) => {
  const run = await live(document, { seed });
  const { scopes, timers, ready } = run.state;
  expect([run.hasEnded, Object.keys(scopes), timers, ready, run.openGates]).toEqual([true, [""], [], [], []]);
  expect(scopes[""]?.steps.filter(({ status, flight }) => flight || !isSettled(status))).toEqual([]);
  const tickets = requestsOf(run).map(({ ticket }) => ticket);
  expect(tickets).toEqual([...new Set(tickets)]);
});

function graphOf(top: Graph, scopeKey: string): Graph {
  const owners = scopeKey.split("/").slice(0, -1);
  return owners.reduce((graph, owner) => {
    const bodies = graph.byId.get(owner.split("#")[0] ?? "")?.bodies;
    return bodies?.get(/\{(.*)\}/.exec(owner)?.[1] ?? "") as Graph;
  }, top);
}

/** The steps that have begun, with no edge taken to them, while a dependency was not met. */
function startedEarly(top: Graph, { scopes }: RunState): string[] {
  const MET: (StepStatus | undefined)[] = ["done", "skipped", "pruned"];
  return Object.entries(scopes).flatMap(([key, { steps }]) =>
    graphOf(top, key).steps.flatMap(({ id, index, needs }) => {
      const { attempt = 0, routed } = steps[index] ?? {};
      if (!attempt || routed || !needs.length) return [];
      const statuses = needs.map((need) => steps[need.index]?.status);
      return statuses.every((status) => MET.includes(status)) && statuses.some((status) => status !== "pruned")
        ? []
        : key + id;
    }),
  );
}

holds("no step starts before its dependencies, unless it is routed to", async (document, seed) => {
  const { graph } = load(document);
  await live(document, { seed }, ({ state }) => expect(startedEarly(graph, state)).toEqual([]));
});

holds("saving and restoring at any point changes nothing", async (document, seed, restores) => {
  expect(traceOf(await live(document, { seed, restores }))).toBe(traceOf(await live(document, { seed })));
});

holds("late and repeated events change nothing", async (document, seed) => {
  expect(traceOf(await live(document, { seed, echoes: true }))).toBe(traceOf(await live(document, { seed })));
});
