/** One HTTP request, with its redirects. */
import { createHmac } from "node:crypto";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { Agent, type Dispatcher } from "undici";
import type { HttpCall, HttpReply } from "../protocol/calls.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";
import { publicConnector } from "./addresses.ts";
import type { Secrets } from "./secrets.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIAL_HEADER = /^(proxy-)?authorization$|^cookie$|^host$|api-?key|-token$|secret/i;
const DECODERS = new Map<unknown, () => Transform>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

// The step's timeout is the only one. Two pools, so that a guarded call never reuses a private connection.
const untimed = { headersTimeout: 0, bodyTimeout: 0 };
const anywhere = new Agent(untimed);
const publicOnly = new Agent({ ...untimed, connect: publicConnector() });

export const dispatcherFor = (allowPrivate: boolean): Dispatcher => (allowPrivate ? anywhere : publicOnly);

export class ReplyTooLargeError extends Error {
  constructor() {
    super(`the reply is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
  }
}

type Header = { name: string; value: string; credential: boolean };
type Hop = { url: URL; method: string; headers: Header[]; body?: string };

function firstHop({ url, method, headers: written, body, sign }: HttpCall, secrets: Secrets): Hop {
  const headers = written.map(([name, parts]) => ({
    name,
    value: secrets.reveal(parts),
    credential: CREDENTIAL_HEADER.test(name) || parts.some((part) => typeof part !== "string"),
  }));
  if (sign) {
    const digest = createHmac("sha256", secrets.reveal(sign.secret)).update(body ?? "");
    headers.push({ name: sign.header, value: sign.prefix + digest.digest("hex"), credential: true });
  }
  if (!headers.some(({ name }) => name.toLowerCase() === "user-agent")) {
    headers.push({ name: "User-Agent", value: "Stepwell", credential: false });
  }
  return { url: new URL(url), method, headers, body };
}

function nextHop(hop: Hop, status: number, location: string): Hop {
  const url = URL.parse(location, hop.url.href);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") throw new Error("it redirects to no http or https URL");
  const headers = hop.headers.filter(({ credential }) => !credential || url.origin === hop.url.origin);
  const becomesGet = status === 303 ? hop.method !== "HEAD" : status < 303 && hop.method === "POST";
  if (!becomesGet) return { ...hop, url, headers };
  return { url, method: "GET", headers: headers.filter(({ name }) => !/^content-/i.test(name)) };
}

async function textOf({ headers, body, statusCode }: Dispatcher.ResponseData, method: string): Promise<string> {
  const hasBody = method !== "HEAD" && statusCode !== 204 && statusCode !== 304;
  const decoder = hasBody && DECODERS.get(headers["content-encoding"]);
  const stream: Readable = decoder ? pipeline(body, decoder(), () => {}) : body;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > MAX_VALUE_BYTES) throw new ReplyTooLargeError();
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export async function sendHttp(call: HttpCall, secrets: Secrets, signal: AbortSignal): Promise<HttpReply> {
  let hop = firstHop(call, secrets);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { url, method, body } = hop;
    const reply = await dispatcherFor(call.allowPrivate).request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      // undici writes one byte for each character.
      headers: hop.headers.flatMap(({ name, value }) => [name, Buffer.from(value).toString("latin1")]),
      body,
      signal,
    });
    const { statusCode: status } = reply;
    const { location } = reply.headers;
    if (typeof location === "string" && REDIRECTS.includes(status)) {
      await reply.body.dump();
      hop = nextHop(hop, status, location);
      continue;
    }
    const headers = Object.entries(reply.headers).map(([name, value = ""]) => [name, [value].flat().join(", ")]);
    return { status, headers: Object.fromEntries(headers), body: await textOf(reply, method) };
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}
