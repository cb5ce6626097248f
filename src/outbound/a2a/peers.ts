/** A call to a peer, by the SDK's client. It travels as a connector's request does, so it never leaves the endpoint. */
import { AgentCard, Message, SendMessageRequest, Task } from "@a2a-js/sdk";
import { type Client, ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { LRUCache } from "lru-cache";
import type { HttpCall, HttpReply } from "../../protocol/calls.ts";
import type { PeerCall } from "../../protocol/peer-calls.ts";
import { formatDuration } from "../../values/duration.ts";
import { isObject, type Json, tryParseJson, valueAt } from "../../values/json.ts";
import type { SecretParts } from "../../values/secret-text.ts";
import { shorten, withoutBom } from "../../values/text.ts";
import { type Connector, revealUrl, sendThrough } from "../connectors.ts";
import { causeOf, FinalError, UnconfiguredError } from "../failures.ts";
import { credentialsOf, type McpServer } from "../mcp/server.ts";
import type { Secrets } from "../secrets.ts";

const CARD_MS = 60_000;
/** Reading a task takes a peer no time, however long the step may wait for it. */
const READ_MS = 30_000;

export type Peer = Pick<McpServer, "name" | "auth" | "headers"> & { endpoint: SecretParts };
type Send = (request: Pick<HttpCall, "method" | "url" | "headers" | "body">) => Promise<HttpReply>;

const cardResolver = new DefaultAgentCardResolver({ legacyCompat: { enabled: true } });
const cards = new LRUCache<string, AgentCard>({ max: 1000, ttl: CARD_MS });

const connectorOf = (peer: Peer): Connector => ({
  base_url: peer.endpoint,
  headers: { ...peer.headers, ...credentialsOf(peer) },
  allow_private: true,
  auth: peer.auth?.kind === "oauth2" ? { oauth2: peer.auth } : undefined,
});

/** Its one interface is the endpoint itself. */
const PLAIN_CARD = AgentCard.fromJSON({
  supportedInterfaces: [{ protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});

/** The card gives the version, the tenant and the path. The host is always the configuration's. */
async function cardAt({ origin }: URL, send: Send): Promise<AgentCard> {
  const known = cards.get(origin);
  if (known) return known;
  const url = "/.well-known/agent-card.json";
  const { status, body } = await send({ method: "GET", url, headers: [["A2A-Version", ["1.0"]]] });
  if (status === 429 || status >= 500) throw new Error(`HTTP status ${status} for its agent card`);
  const written = status === 200 ? tryParseJson(withoutBom(body)) : undefined;
  const offered = (isObject(written) && cardResolver.normalizeAgentCard(written).supportedInterfaces) || [];
  if (!offered.length) return PLAIN_CARD;
  const supportedInterfaces = offered
    .filter(({ protocolBinding }) => /^jsonrpc$/i.test(protocolBinding))
    .map((one) => ({ ...one, url: new URL(one.url, origin).pathname }));
  if (!supportedInterfaces.length) throw new FinalError("its agent card offers no JSON-RPC interface");
  const card = { ...PLAIN_CARD, supportedInterfaces };
  cards.set(origin, card);
  return card;
}

class RpcError extends Error {
  constructor(readonly error: Json) {
    super();
  }
}

/** The SDK would round large numbers, and put a whole error page into its message. */
const fetchBy =
  (send: Send): typeof fetch =>
  async (url, init) => {
    const headers: HttpCall["headers"] = [...new Headers(init?.headers)].map(([name, value]) => [name, [value]]);
    const { status, body } = await send({ method: "POST", url: String(url), headers, body: String(init?.body) });
    const reply = tryParseJson(withoutBom(body));
    const [code, message] = ["code", "message"].map((key) => valueAt(reply, ["error", key]));
    if (typeof code === "number") throw new RpcError({ code, message: String(message) });
    if (status === 200 && isObject(valueAt(reply, ["result"]))) return Response.json(reply);
    throw new Error(`HTTP status ${status} and no JSON-RPC result`);
  };

function checked(task: Task): Json {
  if (!task.id || !task.status) throw new Error("it answered with a task that has no id or no status");
  return { task: Task.toJSON(task) as Json };
}

async function ask(client: Client, call: PeerCall): Promise<Json> {
  if (call.op !== "send") {
    const request = { id: call.task, tenant: "", historyLength: 0, metadata: undefined };
    return checked(await (call.op === "get" ? client.getTask(request) : client.cancelTask(request)));
  }
  const { message } = call;
  const request = SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } });
  const serviceParameters = message.extensions && { "A2A-Extensions": message.extensions.join() };
  const reply = await client.sendMessage(request, { serviceParameters });
  return "messageId" in reply ? { message: Message.toJSON(reply) as Json } : checked(reply);
}

/** Gives a `PeerReply`. */
export async function callPeer(call: PeerCall, peers: Peer[], secrets: Secrets, stop: AbortSignal): Promise<Json> {
  const peer = peers.find(({ name }) => name === call.peer);
  if (!peer) throw new UnconfiguredError(`the configuration has no a2a peer "${shorten(call.peer, 70)}"`);
  // It is read again below. Node 20 collects a timeout that only `any` holds, and it then never fires.
  const patience = call.op === "send" ? undefined : AbortSignal.timeout(READ_MS);
  const signal = patience ? AbortSignal.any([stop, patience]) : stop;
  const endpoint = revealUrl("the peer's endpoint", peer.endpoint, secrets);
  const send: Send = (request) =>
    sendThrough(connectorOf(peer), { type: "http", allowPrivate: true, ...request }, secrets, signal);
  try {
    const transports = [new JsonRpcTransportFactory({ fetchImpl: fetchBy(send), legacyCompat: { enabled: true } })];
    const card = endpoint.pathname === "/" ? await cardAt(endpoint, send) : PLAIN_CARD;
    return await ask(await new ClientFactory({ transports }).createFromAgentCard(card), call);
  } catch (error) {
    if (error instanceof RpcError) return { error: error.error };
    cards.delete(endpoint.origin);
    const why = patience?.aborted ? `no answer within ${formatDuration(READ_MS)}` : causeOf(error);
    throw new (error instanceof FinalError ? FinalError : Error)(`peer "${peer.name}": ${why}`);
  }
}
