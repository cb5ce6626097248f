/** Runs one test. */
import { BadInputsError } from "../language/starts.ts";
import { letter } from "../protocol/letters.ts";
import type { VirtualRun } from "../simulation/virtual-run.ts";
import { type Path, valueAt } from "../values/json.ts";
import { Player } from "./cues.ts";
import { differencesOfErrors } from "./differences.ts";
import { type Miss, missesOf } from "./expectations.ts";
import { sightingsIn } from "./sightings.ts";
import { Stage, TestFailure, UnmockedCall } from "./stage.ts";
import type { Suite, Test } from "./suite.ts";
import { covers, siteOf } from "./targets.ts";

/** `path` leads from the test to what is at fault. */
export type Fault = { path: Path; message: string };

export interface Outcome {
  faults: Fault[];
  /** How the run stood in the end, if there was one. */
  standing?: string;
  /** The steps that began, each as `<workflow's hash> <site>`. */
  reached: string[];
  virtualMs: number;
}

const faultOf = ({ path, expected, actual, instance }: Miss): Fault => ({
  path: ["expect", ...path],
  message: `${path.join(".")}${instance ? `, at ${instance}` : ""}\n  expected: ${expected}\n  actual:   ${actual}`,
});

function standingOf(run: VirtualRun): string {
  const { status, error } = run.state;
  if (run.hasEnded) return `The run ended ${status}${error ? `: ${error}` : "."}`;
  const waiting = sightingsIn(run).filter(({ status }) => status === "suspended" || status === "running");
  const names = waiting.slice(-5).map(({ id }) => `"${id}"`);
  return `The run is ${status}${names.length ? `, at ${names.join(", ")}` : ""}.`;
}

/** A mock for an element that is not there leaves its test passing, on the mock for all. */
const strayMocksOf = ({ numbered }: Test, stage: Stage): Fault[] =>
  numbered.flatMap((target) => {
    const sightings = stage.runsOf(target.workflow).flatMap(sightingsIn);
    if (sightings.some(({ id }) => covers(target, id))) return [];
    return { path: ["mock", target.name], message: `step "${target.name}" has a mock, and no run came to it` };
  });

async function start(stage: Stage, test: Test): Promise<VirtualRun | string> {
  const { start, inputs, payload, principal, actor } = test;
  const definition = await stage.open();
  for (const [key, value] of Object.entries(test.memory))
    await stage.simulation.world.call(letter("Memory", key, "set", { value, by: "test" }));
  const isMessage = definition.starts.some(({ id, kind }) => id === start && kind.name === "a2a");
  const conversation = isMessage ? String(valueAt(payload, ["conversation"]) ?? "test") : undefined;
  const order = { id: "test", start, inputs, payload, principal, actor, conversation };
  return stage.simulation.start(definition, order).catch((error) => {
    if (error instanceof BadInputsError) return error.message;
    throw error;
  });
}

export async function tryOut(suite: Suite, test: Test): Promise<Outcome> {
  const stage = new Stage(suite, test);
  const { runs, world } = stage.simulation;
  let path: Path = ["name"];

  async function judge(): Promise<Fault[]> {
    const run = await start(stage, test);
    const { rejected } = test.expect;
    if (rejected !== undefined)
      return differencesOfErrors(rejected, typeof run === "string" ? run : null, ["rejected"]).map(faultOf);
    if (typeof run === "string") return [{ path: ["inputs"], message: `no run is made: ${run}` }];
    const player = new Player(stage, run);
    for (const [index, cue] of test.cues.entries()) {
      path = ["events", index];
      await player.play(cue, index);
    }
    path = ["name"];
    await stage.advance(run, () => undefined);
    const untaken = player.untakenSignals().map(({ index, message }) => ({ path: ["events", index], message }));
    const faults = [...untaken, ...(await missesOf(test, run, stage)).map(faultOf)];
    return faults.length ? faults : strayMocksOf(test, stage);
  }

  let isCutShort = false;
  const faults = await judge().catch((error) => {
    if (!(error instanceof TestFailure)) throw error;
    isCutShort = error instanceof UnmockedCall;
    return [{ path: isCutShort ? ["mock"] : path, message: error.message }];
  });
  const run = runs.get("test");
  const reached = [...runs.values()].flatMap((run) =>
    sightingsIn(run).flatMap(({ id, times }) => (times ? `${run.state.hash} ${siteOf(id)}` : [])),
  );
  const virtualMs = (run?.state.finishedAt ?? world.now) - Date.parse(test.now);
  return { faults, standing: run && !isCutShort ? standingOf(run) : undefined, reached, virtualMs };
}
