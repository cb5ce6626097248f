/** Opens the gateway's port, and those that `webhooks.listen`, `a2a.listen` and `--metrics-listen` name. */
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import type { FastifyBaseLogger, FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { readText } from "../config/reading.ts";
import type { Config } from "../config/schema.ts";
import { listenAddress } from "../config/webhooks.ts";
import { URL_FILE } from "../embedded/data-folder.ts";
import { buildA2aListener, buildGateway, buildMetricsListener, buildWebhookListener } from "../gateway/gateway.ts";
import { mapValues } from "../values/json.ts";
import { messageOf } from "../values/text.ts";
import { UsageError } from "./exit.ts";
import { type Stack, urlOf } from "./stack.ts";

export const localUrlOf = ({ server }: FastifyInstance, host: string): string =>
  urlOf(host, (server.address() as AddressInfo).port);

/** Gives its URL. `setting` is what chooses the port. */
async function listen(app: FastifyInstance, host: string, port: number, setting: string): Promise<string> {
  await app.listen({ host, port }).catch((error) => {
    const why = error.code === "EADDRINUSE" ? `the port is in use; choose another with ${setting}` : error.message;
    throw new UsageError(`cannot listen on ${host}:${port}: ${why}`);
  });
  return localUrlOf(app, host);
}

export async function openMetrics(
  written: string,
  { deployment }: Stack,
  log: FastifyBaseLogger,
): Promise<FastifyInstance> {
  const { data: address } = listenAddress.safeParse(written);
  if (!address || address.secure) throw new UsageError("--metrics-listen must be a port or host:port");
  const app = await buildMetricsListener(deployment, log);
  await listen(app, address.host, address.port, "--metrics-listen");
  return app;
}

export async function openListener(
  key: "webhooks" | "a2a",
  { deployment, configuration: { config, directory } }: Stack,
  log: FastifyBaseLogger,
): Promise<FastifyInstance | undefined> {
  const { listen: address, tls } = config[key];
  if (!address) return undefined;
  let app: FastifyInstance;
  try {
    app = await (key === "a2a" ? buildA2aListener : buildWebhookListener)(
      deployment,
      log,
      tls && mapValues(tls, (file) => readText(resolve(directory, file))),
    );
  } catch (error) {
    throw new UsageError(`${key}.tls: ${messageOf(error)}`);
  }
  const url = await listen(app, address.host, address.port, `${key}.listen`);
  if (key === "webhooks") deployment.listeners.webhooks = tls ? url.replace("http", "https") : url;
  return app;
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
