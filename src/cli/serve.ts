import { once } from "node:events";
import type { FastifyInstance } from "fastify";
import { loadWithDownloads } from "../config/downloads.ts";
import { emptyConfiguration } from "../config/load.ts";
import { Reader } from "../config/reader.ts";
import { SERVED_FILE } from "../embedded/data-folder.ts";
import { announceShutdown } from "../operations/shutdown.ts";
import { messageOf } from "../values/text.ts";
import { accept, configFileOf } from "./configuring.ts";
import { localUrlOf, openGateway, openMetrics } from "./listening.ts";
import { createLog } from "./log.ts";
import { Reloader } from "./reloading.ts";
import { type Role, Stack } from "./stack.ts";
import { welcome } from "./welcome.ts";

const SHUTDOWN_RUNS_MS = 10_000;

export interface ServeOptions {
  config?: string;
  host?: string;
  port?: number;
  dataDir: string;
  role: Role;
  metricsListen?: string;
}

export async function serve(options: ServeOptions): Promise<void> {
  const { dataDir, role } = options;
  const file = configFileOf(options.config);
  const reader = new Reader(options.host);
  const log = createLog();
  const reloader = new Reloader(file, reader, log);
  const configuration =
    file === undefined ? emptyConfiguration() : accept(await loadWithDownloads(reader.source(file), reader));
  const { gateway: usual } = configuration.config;
  usual.host = options.host ?? usual.host;
  const address = { ...usual, port: options.port ?? usual.port };
  const toldToStop = Promise.race(["SIGTERM", "SIGINT"].map((signal) => once(process, signal).then(() => signal)));
  const stack = await Stack.prepare(configuration, { dataDir, role, log });
  let gateway: FastifyInstance | undefined;
  let metrics: FastifyInstance | undefined;
  try {
    stack.folder?.keep(SERVED_FILE, () => new Date().toISOString());
    if (options.metricsListen !== undefined) metrics = await openMetrics(options.metricsListen, stack, log);
    if (role !== "services") gateway = await openGateway(stack, address, log);
    const running = stack.start().then(() => {
      const url = gateway && localUrlOf(gateway, address.host);
      console.log(url ? welcome(stack, configuration, url) : "The Stepwell services are ready.");
      return Promise.race([reloader.keepUpToDate(stack), stack.failure]);
    });
    await Promise.race([running, toldToStop]);
    reloader.stop();
    if (stack.deployment.isOpen) {
      await announceShutdown(stack.deployment, await toldToStop, SHUTDOWN_RUNS_MS).catch((error) =>
        log.warn(`lifecycle.shutdown was not announced: ${messageOf(error)}`),
      );
    }
  } finally {
    await gateway?.close();
    await metrics?.close();
    await stack.stop();
  }
}
