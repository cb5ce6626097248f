/** Opens the gateway's port, and those that `webhooks.listen` and `a2a.listen` name. */
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import type { FastifyBaseLogger, FastifyInstance } from "fastify";
import { readText } from "../config/reading.ts";
import { buildA2aListener, buildWebhookListener } from "../gateway/gateway.ts";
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
