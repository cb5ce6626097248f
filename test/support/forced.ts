/** A deployment inside the test's own process, where Restate can be made to replay a handler at each await. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { openGateway } from "../../src/cli/listening.ts";
import { Stack, type StackOptions } from "../../src/cli/stack.ts";
import { emptyConfiguration } from "../../src/config/load.ts";
import { configSchema } from "../../src/config/schema.ts";
import { Api, BASE_CONFIG, tokenOf } from "./stepwell.ts";

// As in a cluster, letters cross from one partition to another.
process.env.RESTATE_DEFAULT_NUM_PARTITIONS = "4";

export async function serveForced(forced: StackOptions["forced"]) {
  const dataDir = mkdtempSync(join(tmpdir(), "stepwell-test-"));
  const principals = BASE_CONFIG.principals.map((principal) => ({ ...principal, token: tokenOf(principal.id) }));
  const config = configSchema.parse({ ...BASE_CONFIG, principals, gateway: { port: 0 } });
  const complaints: string[] = [];
  const events: object[] = [];
  const replayed = new Set<string>();
  function write(line: string): void {
    const { level, msg, invocation, event } = JSON.parse(line);
    // What goes wrong in a run is its workflow's matter.
    if (event) events.push(JSON.parse(line));
    else if (level >= pino.levels.values.warn) complaints.push(line);
    if (msg?.startsWith("Replaying invocation")) replayed.add(invocation.split("/").at(-1));
  }
  const log = pino({ level: "debug" }, { write });
  const stack = await Stack.prepare({ ...emptyConfiguration(), config }, { dataDir, role: "all", log, forced });
  const gateway = await openGateway(stack, config.gateway, log);
  await stack.start();
  complaints.length = 0;
  return Object.assign(new Api(stack.deployment.listeners.gateway), {
    dataDir,
    /** The warnings and errors logged since it became ready. */
    complaints,
    /** The lines of the log that tell of runs and acts. */
    events,
    /** The names of the handlers that have been replayed. */
    replayed,
    async dispose() {
      await gateway.close();
      await stack.stop(true);
      rmSync(dataDir, { recursive: true, force: true, maxRetries: 10 });
    },
  });
}
