/** Opens the gateway's port, and those that `webhooks.listen`, `a2a.listen` and `--metrics-listen` name. */
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import type { FastifyBaseLogger, FastifyInstance } from "fastify";
import { readText } from "../config/reading.ts";
import { listenAddress } from "../config/webhooks.ts";
import { buildA2aListener, buildMetricsListener, buildWebhookListener } from "../gateway/gateway.ts";
import { mapValues } from "../values/json.ts";
import { messageOf } from "../values/text.ts";
import { UsageError } from "./exit.ts";
import { type Stack, urlOf } from "./stack.ts";

export const localUrlOf = ({ server }: FastifyInstance, host: string): string =>
  urlOf(host, (server.address() as AddressInfo).port);

/** Gives its URL. `setting` is what chooses the port. */
export async function listen(app: FastifyInstance, host: string, port: number, setting: string): Promise<string> {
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
