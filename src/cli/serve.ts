import { once } from "node:events";
import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { loadWithDownloads } from "../config/downloads.ts";
import { emptyConfiguration } from "../config/load.ts";
import { Reader } from "../config/reader.ts";
import type { Config } from "../config/schema.ts";
import { SERVED_FILE, URL_FILE } from "../embedded/data-folder.ts";
import { buildGateway } from "../gateway/gateway.ts";
import { announceShutdown } from "../operations/shutdown.ts";
import { messageOf } from "../values/text.ts";
import { accept, configFileOf } from "./configuring.ts";
import { listen, localUrlOf, openListener, openMetrics } from "./listening.ts";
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

/** Also notes the gateway's address in the data folder, for the client commands. */
export async function openGateway(
  stack: Stack,
  { host, port }: Pick<Config["gateway"], "host" | "port">,
  log: Logger,
): Promise<FastifyInstance> {
  const { deployment } = stack;
  const quieter = log.child({}, { level: log.level === "info" ? "warn" : log.level });
  const beside: FastifyInstance[] = [];
  const closeBeside = async (): Promise<void> => void (await Promise.all(beside.map((app) => app.close())));
  const giveUp = async (error: unknown): Promise<never> => {
    await closeBeside();
    throw error;
  };
  for (const key of ["webhooks", "a2a"] as const) {
    const app = await openListener(key, stack, quieter).catch(giveUp);
    if (app) beside.push(app);
  }
  const { webhooks, a2a } = stack.configuration.config;
  const gateway = await buildGateway(deployment, quieter, !webhooks.listen, !a2a.listen);
  gateway.addHook("preClose", closeBeside);
  const local = await listen(gateway, host, port, "--port").catch(giveUp);
  deployment.listeners.gateway = local;
  stack.folder?.write(URL_FILE, local);
  return gateway;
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
