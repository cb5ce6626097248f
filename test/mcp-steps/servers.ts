/** MCP servers on loopback: the reference server in a session of 2025, and a shop on the official SDK. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createMcpHandler, McpServer, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { EventsExtension } from "@modelcontextprotocol/server/ext/events";
import { z } from "zod";

const { resolve } = createRequire(import.meta.url);
export const EVERYTHING = resolve("@modelcontextprotocol/server-everything/dist/index.js");

/** Serves what `open` gives. Each `start` opens afresh on the same port, as a restarted server would. */
export class Hosted {
  port = 0;
  readonly requests = [];
  /** Answers in place of the server, if it gives anything. */
  intercept = (_request) => undefined;
  handler;
  readonly #server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const raw = (await buffer(incoming).catch(() => "")).toString();
    const request = { headers, ...(raw && JSON.parse(raw)) };
    this.requests.push(request);
    const left = new AbortController();
    outgoing.on("close", () => left.abort());
    const init = { method, headers, body: raw || undefined, signal: left.signal };
    const reply = (await this.intercept(request)) ?? (await this.handler.fetch(new Request(this.url, init)));
    outgoing.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
    await pipeline(reply.body ? Readable.fromWeb(reply.body) : [], outgoing).catch(() => {});
  });

  constructor(readonly open) {}

  get url() {
    return `http://127.0.0.1:${this.port}/mcp`;
  }

  asked = (method) => this.requests.filter((request) => request.method === method);

  async start() {
    this.handler = await this.open();
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
    this.port = this.#server.address().port;
    return this;
  }

  async stop() {
    const closed = once(this.#server.close(), "close");
    this.#server.closeAllConnections();
    await Promise.all([closed, this.handler.close()]);
  }
}

export const hostEverything = () =>
  new Hosted(async () => {
    const { createServer } = await import("@modelcontextprotocol/server-everything/dist/server/index.js");
    const sessions = new Map();
    return {
      async fetch(request) {
        const id = request.headers.get("mcp-session-id");
        if (id) return sessions.get(id)?.transport.handleRequest(request) ?? new Response(null, { status: 404 });
        const { server, cleanup } = createServer();
        const transport = new WebStandardStreamableHTTPServerTransport({
          sessionIdGenerator: randomUUID,
          onsessioninitialized: (id) => void sessions.set(id, { transport, cleanup }),
        });
        await server.connect(transport);
        return transport.handleRequest(request);
      },
      close: () => sessions.forEach(({ cleanup }, id) => void cleanup(id)),
    };
  }).start();

const says = (text) => ({ content: [{ type: "text", text }] });
const LOOKUPS = ["knowledge.search", "knowledge.get", "search.query", "search.fetch"];

/** `documents` are its resources, by URI. `write` changes one and says so. */
export async function hostShop(documents = {}, extensions = () => [], resources = { subscribe: true }) {
  const shop = () => {
    const capabilities = { resources };
    const server = new McpServer({ name: "shop", version: "1.0.0" }, { capabilities, extensions: extensions() });
    const tool = (name, shape, answer) =>
      server.registerTool(name, { description: `The ${name} tool`, inputSchema: z.looseObject(shape) }, answer);
    tool("say", { text: z.string() }, ({ text }) => says(text));
    tool("refund", { order: z.string() }, ({ order }) => ({ content: [], structuredContent: { refunded: order } }));
    tool("refuse", {}, () => ({ ...says("the till is closed"), isError: true }));
    tool("hang", {}, () => new Promise(() => {}));
    tool("flood", {}, () => says("x".repeat(17 * 2 ** 20)));
    for (const name of LOOKUPS) tool(name, {}, (args) => says(JSON.stringify({ tool: name, args })));
    for (const uri of Object.keys(documents))
      server.registerResource(uri, uri, {}, () => ({ contents: [{ uri, text: documents[uri] }] }));
    return server;
  };
  const hosted = await new Hosted(() => createMcpHandler(shop)).start();
  const write = (uri, value) => {
    documents[uri] = typeof value === "string" ? value : JSON.stringify(value);
    hosted.handler.notify.resourceUpdated(uri);
  };
  return Object.assign(hosted, { write, documents });
}

/** A shop with the event `order.paid`, whose cursor is a place in its list of payments. */
export async function hostOrders(documents = {}, nextPollMs = 30_000) {
  const payments = [];
  const events = new EventsExtension();
  events.registerEvent("order.paid", {
    inputSchema: z.object({ order: z.string(), region: z.string().meta({ "x-mcp-header": "Region" }) }),
    payloadSchema: z.object({ order: z.string(), amount: z.number() }),
    check: (_, { order }, cursor) => ({
      events: payments.slice(Number(cursor ?? payments.length)).filter(({ data }) => data.order === order),
      cursor: String(payments.length),
      nextPollMs,
    }),
  });
  const pay = (order, amount, eventId = `e${payments.length}`) => {
    payments.push({ eventId, timestamp: new Date().toISOString(), data: { order, amount } });
    return eventId;
  };
  return Object.assign(await hostShop(documents, () => [events]), { pay });
}
