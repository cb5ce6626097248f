/** A deployment on the virtual clock whose watches really ask their servers. */
import { expect } from "vitest";
import { policyOf } from "../../src/config/settings.ts";
import { Attempt } from "../../src/outbound/attempt.ts";
import { perform } from "../../src/outbound/perform.ts";
import { filled } from "../../src/protocol/letters.ts";
import { around, load, recordOf } from "../support/virtual.ts";
import { deploy } from "../triggers/deployment.ts";
import { settingsOf } from "./stepping.ts";

export async function watching(config, documents = []) {
  const deployment = await deploy([]);
  const { world } = deployment;
  const [attempts, replies] = [new Set(), []];
  let sent = 0;

  async function carry({ reply, ...request }) {
    const attempt = new Attempt();
    attempts.add(attempt);
    const result = await perform(request, self.settings, attempt);
    if (attempts.delete(attempt)) replies.push({ reply, result });
  }

  /** Does what is due, and lets `ms` pass. */
  async function pass(ms = 0) {
    for (const { reply, result } of replies.splice(0)) {
      for (const reading of result.value?.readings ?? []) reading.at = world.now;
      world.send(filled(reply, result));
    }
    await world.runFor(ms);
    for (const { service, input } of world.delivered.slice(sent)) if (service === "Courier") void carry(input);
    sent = world.delivered.length;
  }

  const self = {
    ...deployment,
    settings: settingsOf(config),
    pass,
    /** Polls `probe`, with `paceMs` passing on the virtual clock each time. */
    eventually: (probe, paceMs = 0) => expect.poll(() => pass(paceMs).then(probe), { interval: 10, timeout: 20_000 }),
    /** Starts a run of one `wait`, and returns once that is in place or has failed. */
    async wait(fields, inputs = {}, paceMs = 0) {
      const document = around({ kind: "wait", ...fields }, { name: "waiter", concurrency: { max_runs: "unlimited" } });
      load(document, policyOf(self.settings));
      await deployment.put(document);
      const run = await deployment.start(document, { inputs });
      const step = () => recordOf(run).steps.it;
      await self.eventually(() => step().status, paceMs).not.toBe("running");
      return step;
    },
    stop() {
      for (const attempt of attempts) attempt.abort();
      attempts.clear();
    },
  };
  const streams = Object.entries(self.settings.streams);
  for (const [key, input] of streams) await world.call({ service: "Stream", key, handler: "declare", input });
  for (const document of documents) await deployment.put(document);
  return self;
}
