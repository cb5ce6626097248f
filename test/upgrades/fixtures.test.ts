/** Each release has recorded runs in every kind of wait, as Restate held them. Today's code must carry them on. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { FORMAT } from "../../src/protocol/format.ts";
import { atRest, clientOf } from "../support/restate.ts";
import { until } from "../support/stepwell.ts";
import { IS_RECORDING, record, recorded } from "./recording.ts";
import { handlersOf, messagesOf, objectsOf, restoreMessages, restoreObjects } from "./saved-state.ts";
import { beginWaits, endWaits, expectEnded, expectPaired, isTimed, openStage, waitsOf } from "./waits.ts";

const HOUR_MS = 3_600_000;
const WAITS = Object.fromEntries(Object.entries(waitsOf(HOUR_MS)).filter(([, wait]) => !wait.live));

if (IS_RECORDING) {
  const stage = await openStage();
  try {
    const { api } = stage;
    await api.start();
    const runs = await beginWaits(stage, WAITS);
    for (const name of Object.keys(WAITS)) if (isTimed(WAITS[name])) await atRest(api, runs[name]);
    const [objects, messages, handlers] = [await objectsOf(api), await messagesOf(api), await handlersOf(api)];
    record("state", { format: FORMAT, runs, handlers, messages, objects });
  } finally {
    await stage.dispose();
  }
}

describe.for(recorded("state"))("from the state that release %s saved,", ([, read]) => {
  const { runs, handlers, messages, objects } = read();
  const timed = Object.keys(runs).flatMap((name) => (isTimed(WAITS[name]) ? runs[name] : []));
  let stage: Awaited<ReturnType<typeof openStage>>;

  beforeAll(async () => {
    stage = await openStage();
    const { api } = stage;
    await api.start();
    await restoreObjects(api, objects);
    // As at any start, the configuration is applied over what is there.
    api.child.kill("SIGHUP");
    await until("the reload", () => api.log.includes("reloaded"));
    await restoreMessages(
      api,
      messages.map((message) => (timed.includes(message.key) ? { ...message, inMs: 0 } : message)),
    );
    await endWaits(stage, WAITS, runs);
  }, 240_000);
  afterAll(() => stage?.dispose());

  test.for(Object.keys(runs))("the wait %s goes on", (name) => expectEnded(stage, WAITS[name], runs[name]));

  test("a start keeps the event that it had", () => expectPaired(stage));

  test("each run is listed, and its history begins where it did", async () => {
    const listed = (await stage.api.ok("GET", "/v1/runs?limit=1000")).runs.map(({ id }) => id);
    expect(listed).toEqual(expect.arrayContaining(Object.values(runs)));
    const { text } = await stage.api.call("GET", `/v1/runs/${runs.approval}/events`);
    expect(text).toMatch(/gate\.opened.*gate\.decided.*completed/s);
  });

  test("each handler that a message may be waiting for is still there", async () => {
    expect(await handlersOf(stage.api)).toEqual(expect.arrayContaining(handlers));
  });

  test("no handler has failed", () => expect(stage.api.log).not.toContain("Error when processing"));

  test("a run in a later format is left as it is, and the log says why", async () => {
    const { api } = stage;
    const { run } = objects[`StepwellRun/${runs.signal}`];
    const later = { run: JSON.stringify({ ...JSON.parse(run), format: FORMAT + 1 }) };
    await restoreObjects(api, { "StepwellRun/later": later });
    const restate = clientOf(api);
    await restate.send("Run", "later", "event", { type: "cancel", by: null, reason: null });
    await restate.close();
    await until("the complaint", () => api.log.includes(`this release reads format ${FORMAT}, not`));
    expect((await objectsOf(api))["StepwellRun/later"]).toEqual(later);
  });
});
