/** An HTTP request through a connector, which adds what a workflow must not hold: the base URL and the credentials. */
import type { Operations } from "../protocol/actions.ts";
import type { HttpCall, HttpReply } from "../protocol/calls.ts";
import type { SecretParts } from "../values/secret-text.ts";
import { folderOf, isAbsolute, isWithin } from "../values/within.ts";
import { FinalError, UnconfiguredError } from "./failures.ts";
import { sendHttp } from "./http.ts";
import { type OAuthClient, Tokens } from "./oauth.ts";
import type { Secrets } from "./secrets.ts";

/** A shorter piece of a URL, such as `/v1` or `customers`, is no credential and may well be in a reply's data. */
const MIN_SECRET_PIECE = 12;

export interface Connector {
  /** Only one that stands for an MCP server has none. */
  base_url?: SecretParts;
  mcp?: string;
  operations?: Operations;
  headers?: Record<string, SecretParts>;
  allow_private?: boolean;
  auth?: { oauth2: OAuthClient };
}

export function findConnector(connectors: Record<string, Connector>, name: string): Connector {
  if (Object.hasOwn(connectors, name)) return connectors[name] as Connector;
  throw new UnconfiguredError(`the configuration has no connector "${name}"`);
}

/** A server never sees its URL whole, so it repeats only pieces of a secret one. */
export function revealUrl(key: string, parts: SecretParts, secrets: Secrets): URL {
  const url = URL.parse(secrets.reveal(parts));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new FinalError(`${key} must be an http or https URL without a user or password`);
  const written = parts.filter((part) => typeof part === "string").join(" ");
  for (const piece of [url.pathname, ...url.pathname.split("/"), ...url.searchParams.values()])
    if (piece.length >= MIN_SECRET_PIECE && !written.includes(piece)) secrets.guard(piece);
  return url;
}

function targetOf(reference: string, base: URL): URL {
  const [, path = "", query = ""] = /^([^?#]*)\??([^#]*)/.exec(reference) ?? [];
  const relative = path ? folderOf(base) + path.replace(/^\//, "") : base.pathname;
  const url = URL.parse(isAbsolute(path) ? path : base.origin + relative);
  if (!url || !isWithin(url, base)) throw new FinalError("the url leaves the connector's base_url");
  const isTheBases = (pair: string): boolean =>
    [...new URLSearchParams(pair).keys()].some((name) => base.searchParams.has(name));
  url.search = [base.search.slice(1), ...query.split("&").filter((pair) => !isTheBases(pair))]
    .filter(Boolean)
    .join("&");
  return url;
}

function withHeaders(call: HttpCall, added: HttpCall["headers"]): HttpCall {
  const taken = new Set(added.map(([name]) => name.toLowerCase()));
  return { ...call, headers: [...call.headers.filter(([name]) => !taken.has(name.toLowerCase())), ...added] };
}

export async function sendThrough(
  connector: Connector,
  written: HttpCall,
  secrets: Secrets,
  signal: AbortSignal,
): Promise<HttpReply> {
  const { base_url, headers = {}, allow_private: allowPrivate = false, auth } = connector;
  if (!base_url) throw new FinalError(`connector "${written.connector}" has no base_url`);
  const base = revealUrl("the connector's base_url", base_url, secrets);
  if (auth) revealUrl("the connector's token_url", auth.oauth2.token_url, secrets);
  const call = withHeaders(
    { ...written, url: targetOf(written.url, base).href, allowPrivate },
    Object.entries(headers),
  );
  const send = (token?: string): Promise<HttpReply> =>
    sendHttp(withHeaders(call, token ? [["Authorization", [`Bearer ${token}`]]] : []), secrets, signal, base).catch(
      (error) => {
        // Only now, since a reply may name its own host for good reasons.
        if (typeof base_url[0] !== "string") secrets.guard(base.hostname);
        throw error;
      },
    );
  if (!auth) return send();
  const tokens = new Tokens(auth.oauth2, allowPrivate, secrets);
  const token = await tokens.get(signal);
  const reply = await send(token);
  return reply.status === 401 ? send(await tokens.get(signal, token)) : reply;
}
