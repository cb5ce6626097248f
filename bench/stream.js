/** Events appended through the gateway, each of which starts a run that makes one call. */
import { growth, load, timeMs, until } from "./support/measure.js";
import { startRemote, startStepwell } from "./support/processes.js";
import { callTo, inLine } from "./support/workflows.js";

const remote = await startRemote();
const listener = inLine("listener", [callTo(remote, 0)], null);
listener.steps.s0 = { kind: "stream", stream: "events" };
const { api, stop } = await startStepwell({
  streams: { events: { retention: { max_events: 100_000 } } },
  workflows: [listener],
});

async function streamed(events) {
  const expected = (await remote.calls()) + events;
  return timeMs(async () => {
    await load(() => api("/v1/streams/events/events", { subject: "tick" }), { concurrency: 16, runs: events });
    await until(async () => (await remote.calls()) === expected);
  });
}

await streamed(200);
await growth("stream", [1000, 10_000], streamed);
await Promise.all([stop(), remote.stop()]);
