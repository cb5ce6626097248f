/** Holds what has happened against a test's `expect`. */
import type { VirtualRun } from "../simulation/virtual-run.ts";
import { formatDuration } from "../values/duration.ts";
import type { Json, JsonObject } from "../values/json.ts";
import { type Difference, differences, differencesOfErrors, shown } from "./differences.ts";
import { type Sighting, sightingsIn } from "./sightings.ts";
import type { Stage } from "./stage.ts";
import type { Test } from "./suite.ts";
import { covers } from "./targets.ts";

/** `instance` is which of a step's several instances differs. */
export type Miss = Difference & { instance?: string };

const given = (parts: Record<string, Json | undefined>): JsonObject =>
  Object.fromEntries(Object.entries(parts).filter(([, value]) => value !== undefined)) as JsonObject;

/** What is expected of a step holds for each instance that its name covers. The first that differs is shown. */
function missesOfStep({ target, expected }: Test["expectedSteps"][number], all: Sighting[], stage: Stage): Miss[] {
  const path = ["steps", target.name];
  const { times, error, ...rest } = expected;
  const sightings = all.filter(({ run, id }) => run.state.workflow === target.workflow && covers(target, id));
  const begun = sightings.reduce((sum, sighting) => sum + sighting.times, 0);
  const misses: Miss[] = times === undefined ? [] : differences(times, begun, [...path, "times"]);
  const wanted = given({ ...rest, error });
  if (!sightings.length && Object.keys(wanted).length)
    return [...misses, { path, expected: shown(wanted), actual: "it was never reached" }];
  for (const { run, id, status, attempt, output, error: actual = null } of sightings) {
    const fields = stage.fields.get(`${run.state.id} ${id}`) ?? null;
    const found = [
      ...differences(given(rest), { status, attempt, output: run.read(output), fields }, path),
      ...differencesOfErrors(error, actual, [...path, "error"]),
    ];
    if (found.length)
      return [...misses, ...found.map((one) => (sightings.length > 1 ? { ...one, instance: id } : one))];
  }
  return misses;
}

/** To within 1%, so that `30d` allows for the seconds that a retry takes. */
function missesOfTime(expectedMs: number, elapsedMs: number): Miss[] {
  const toleranceMs = expectedMs / 100;
  if (Math.abs(elapsedMs - expectedMs) <= toleranceMs) return [];
  const written = (ms: number): string => (ms ? formatDuration(ms) : "0s");
  return [{ path: ["elapsed"], expected: written(expectedMs), actual: written(elapsedMs) }];
}

export async function missesOf({ expect, expectedSteps }: Test, run: VirtualRun, stage: Stage): Promise<Miss[]> {
  const { state } = run;
  const { world, runs } = stage.simulation;
  // A run that fails must not pass a test that says nothing about it.
  const { status = typeof expect.error === "string" ? undefined : "completed", output, elapsed } = expect;
  const ending = differences(given({ status }), { status: state.status }, []);
  const misses: Miss[] = [
    ...ending,
    ...(ending.length ? [] : differences(given({ output }), { output: run.read(state.output) }, [])),
    ...differencesOfErrors(expect.error, state.error, ["error"]),
    ...(elapsed === undefined ? [] : missesOfTime(elapsed, (state.finishedAt ?? run.now) - state.createdAt)),
  ];
  const sightings = expectedSteps.length ? [...runs.values()].flatMap(sightingsIn) : [];
  for (const expected of expectedSteps) misses.push(...missesOfStep(expected, sightings, stage));
  for (const [key, value] of Object.entries(expect.memory)) {
    const recalled = await world.readMemory(key);
    misses.push(...differences(value, recalled.found ? recalled.value : null, ["memory", key]));
  }
  return misses;
}
