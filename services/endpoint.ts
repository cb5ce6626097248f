/** The HTTP/2 server that Restate calls. */
import "./polyfill.ts";
import { once } from "node:events";
import { createServer, type ServerHttp2Session } from "node:http2";
import type { AddressInfo } from "node:net";
import * as restate from "@restatedev/restate-sdk";
import type { Logger } from "pino";
import { KEEPERS } from "../src/keepers/registry.ts";
import { messageOf } from "../src/values/text.ts";
import { alarmService } from "./alarm.ts";
import { Caller } from "./caller.ts";
import { courierService } from "./courier.ts";
import { definitionService } from "./definition.ts";
import { effectService } from "./effect.ts";
import { gateService } from "./gate.ts";
import type { Host } from "./handlers.ts";
import { keeperService } from "./keepers.ts";
import { pushService } from "./push.ts";
import { notesMismatch } from "./redo.ts";
import { retentionService } from "./retention.ts";
import { runService } from "./run.ts";
import { json } from "./serde.ts";
import { sparingWrites } from "./wire.ts";

export interface EndpointOptions {
  host: string;
  port: number;
  /** If there are any, only a Restate that signs with one of them is served. */
  identityKeys: string[];
  log: Logger;
}

export interface Endpoint {
  port: number;
  /** Takes no more work, and gives what is under way this long to end. */
  drain(forMs: number): Promise<void>;
}

/** Restate's own policy would pause an invocation after 70 attempts. */
const NEVER_GIVE_UP = { initialInterval: 50, maxInterval: 2000, maxAttempts: 2 ** 31 - 1 };
/** A quick call is detached within a second, and its effect follows at once. */
const HANDOVER_MS = 5000;

function transportTo(log: Logger, client: Host["restate"]): restate.LoggerTransport {
  return ({ level, replaying, source, context }, ...parts) => {
    // The SDK has no other way to tell of a mismatch: the handler's promises just never settle.
    if (context && notesMismatch(parts[1], context.invocationId, client))
      return log.warn({ invocation: context.invocationTarget }, "another build began this invocation, so it is redone");
    if (replaying) return;
    // The SDK tells of each invocation's start, end and cancellation.
    const isRoutine =
      source !== "USER" && (level === "info" || parts.some((part) => part instanceof restate.CancelledError));
    const shown = isRoutine ? "debug" : level;
    if (!log.isLevelEnabled(shown)) return;
    // Our own handlers give a message, and then its fields.
    const [words, fields] = source === "USER" ? [parts.slice(0, 1), parts[1]] : [parts];
    const run = context?.serviceName === `${client.prefix}Run` ? context.key : undefined;
    log[shown]({ invocation: context?.invocationTarget, run, ...fields }, words.map(messageOf).join(" "));
  };
}

export async function openEndpoint(host: Host, options: EndpointOptions): Promise<Endpoint> {
  const caller = new Caller(host);
  const closing = new AbortController();
  const handler = restate.createEndpointHandler({
    services: [
      runService(host, caller),
      effectService(host, caller),
      courierService(host, closing.signal),
      gateService(host),
      alarmService(host),
      pushService(host),
      definitionService(host),
      retentionService(host),
      ...KEEPERS.map((keeper) => keeperService(host, keeper)),
    ],
    identityKeys: options.identityKeys.length ? options.identityKeys : undefined,
    defaultServiceOptions: {
      serde: json,
      journalRetention: 0,
      // Each call through the ingress has a key. Its reply is kept, so that it has its effect once if it is sent again.
      idempotencyRetention: { minutes: 5 },
      retryPolicy: NEVER_GIVE_UP,
      ...(host.forced?.replay && { inactivityTimeout: 0 }),
    },
    logger: transportTo(options.log, host.restate),
  });
  const server = createServer({ maxSessionMemory: 1024 }, (request, response) =>
    handler(request, sparingWrites(response)),
  );
  const sessions = new Set<ServerHttp2Session>();
  server.on("session", (session) => {
    sessions.add(session);
    session.on("close", () => sessions.delete(session));
  });
  await once(server.listen(options.port, options.host), "listening");

  async function drain(forMs: number): Promise<void> {
    // With no other replica, Restate must still reach this process to hand a detached call to its effect.
    if (!host.replicated) await caller.drain(Math.min(forMs, HANDOVER_MS));
    const closed = once(server, "close");
    server.close();
    for (const session of sessions) session.close();
    closing.abort();
    const timer = setTimeout(() => sessions.forEach((session) => void session.destroy()), forMs);
    await Promise.all([closed, caller.drain(host.replicated ? forMs : 0)]);
    clearTimeout(timer);
  }

  return { port: (server.address() as AddressInfo).port, drain };
}
