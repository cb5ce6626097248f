/** An entry of `mcp.servers`, and how to reach it once its secrets are known. */
import { resolve } from "node:path";
import { type EventGrant, type McpCall, notGranted, type ToolFilter } from "../../protocol/mcp-calls.ts";
import { mapValues } from "../../values/json.ts";
import type { SecretParts } from "../../values/secret-text.ts";
import { revealUrl } from "../connectors.ts";
import { UnconfiguredError } from "../failures.ts";
import type { OAuthClient } from "../oauth.ts";
import type { Secrets } from "../secrets.ts";

export interface McpServer extends ToolFilter {
  name: string;
  endpoint?: SecretParts;
  auth?:
    | { kind?: "static"; token?: SecretParts; header?: string; value?: SecretParts }
    | ({ kind: "oauth2" } & OAuthClient);
  headers?: Record<string, SecretParts>;
  command?: string;
  args?: SecretParts[];
  env?: Record<string, SecretParts>;
  cwd?: string;
  timeout?: number;
  event_grants?: EventGrant[];
}

export interface McpSettings {
  directory: string;
  mcp?: { servers: McpServer[] };
  knowledge?: { server: string };
  search?: { server: string };
}

export type HttpRoute = { url: string; headers: Record<string, string> };
export type StdioRoute = { command: string; args: string[]; env: Record<string, string>; cwd: string };
export type Route = HttpRoute | StdioRoute;

export function findServer(settings: McpSettings, wanted: McpCall["server"]): McpServer {
  const name = typeof wanted === "string" ? wanted : settings[wanted.for]?.server;
  const server = settings.mcp?.servers.find((one) => one.name === name);
  if (server) return server;
  const what = typeof wanted === "string" ? `mcp server "${wanted}"` : `${wanted.for}.server`;
  throw new UnconfiguredError(`the configuration has no ${what}`);
}

export function findGrant({ name, event_grants: grants = [] }: McpServer, event: string): EventGrant {
  const grant = grants.find((one) => one.name === event);
  if (grant) return grant;
  throw new UnconfiguredError(`it ${notGranted(name, event)}`);
}

export function credentialsOf({ auth }: McpServer): Record<string, SecretParts> {
  if (!auth || auth.kind === "oauth2") return {};
  return { [auth.header ?? "Authorization"]: auth.value ?? ["Bearer ", ...(auth.token ?? [])] };
}

/** Each call does this, so that it can mask the secrets of a connection that an earlier call opened. */
export function routeTo(server: McpServer, directory: string, secrets: Secrets): Route {
  const reveal = (parts: SecretParts): string => secrets.reveal(parts);
  const { endpoint, command = "", args = [], env = {}, cwd = "." } = server;
  if (!endpoint) return { command, args: args.map(reveal), env: mapValues(env, reveal), cwd: resolve(directory, cwd) };
  if (server.auth?.kind === "oauth2") revealUrl("auth.token_url", server.auth.token_url, secrets);
  const headers = Object.entries({ "User-Agent": ["Stepwell"], ...server.headers, ...credentialsOf(server) });
  return {
    url: revealUrl("endpoint", endpoint, secrets).href,
    headers: Object.fromEntries(headers.map(([name, parts]) => [name.toLowerCase(), reveal(parts)])),
  };
}
