/** One run on an embedded Restate. */
import { DataFolder } from "../embedded/data-folder.ts";
import { EmbeddedRestate } from "../embedded/server.ts";
import { createLog } from "./log.ts";
import type { RunOptions } from "./run-order.ts";

export async function run(file: string, options: RunOptions): Promise<number> {
  const log = createLog("error");
  // On a temporary folder nothing can be harmed, so the server starts while the rest of the program loads.
  const embedded = options.dataDir === undefined ? new EmbeddedRestate(await DataFolder.open(), log) : undefined;
  embedded?.keepRunning().catch(() => {});
  const { orderOf } = await import("./run-order.ts");
  const order = await orderOf(file, options).catch(async (error) => {
    await embedded?.stop(true);
    embedded?.folder.close();
    throw error;
  });
  const { runHere } = await import("./run-here.ts");
  return runHere(order, log, embedded);
}
