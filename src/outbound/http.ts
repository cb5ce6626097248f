/** One HTTP request, with its redirects. */

import { createHmac } from "node:crypto";
import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import { Agent, type Dispatcher } from "undici";
import type { HttpCall, HttpReply } from "../protocol/calls.ts";
import { traceparent } from "../telemetry/current-span.ts";
import { charsetOf, decodeText } from "../values/charsets.ts";
import { MAX_VALUE_BYTES } from "../values/limits.ts";
import { isWithin } from "../values/within.ts";
import { publicConnector } from "./addresses.ts";
import type { Abortable } from "./attempt.ts";
import { exchange, type Head, ReplyTooLargeError } from "./exchange.ts";
import { FinalError } from "./failures.ts";
import type { Secrets } from "./secrets.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIAL_HEADER = /^(proxy-)?authorization$|^cookie$|^host$|api-?key|-token$|secret/i;
const UNPACKERS = new Map([
  ["gzip", promisify(unzip)],
  ["x-gzip", promisify(unzip)],
  ["deflate", promisify(unzip)],
  ["br", promisify(brotliDecompress)],
]);
/** Any other value is passed over, since servers put such things as `none` and `utf-8` there. */
const OTHER_PACKING = /zstd|compress|,/i;

// The step's timeout is the only one. Two pools, so that a guarded call never reuses a private connection.
const untimed = { headersTimeout: 0, bodyTimeout: 0 };
const anywhere = new Agent(untimed);
const publicOnly = new Agent({ ...untimed, connect: publicConnector() });

export const dispatcherFor = (allowPrivate: boolean): Dispatcher => (allowPrivate ? anywhere : publicOnly);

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
  const supply = (name: string, value: string | undefined): void => {
    if (value && !headers.some((header) => header.name.toLowerCase() === name.toLowerCase()))
      headers.push({ name, value, credential: false });
  };
  supply("User-Agent", "Stepwell");
  supply("traceparent", traceparent());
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

async function unpacked(bytes: Buffer, encoding: string): Promise<Buffer> {
  if (OTHER_PACKING.test(encoding)) throw new Error(`the reply's Content-Encoding "${encoding}" is not supported`);
  const unpacking = UNPACKERS.get(encoding.toLowerCase())?.(bytes, { maxOutputLength: MAX_VALUE_BYTES });
  return (
    unpacking?.catch((error) => {
      if (error.code === "ERR_BUFFER_TOO_LARGE") throw new ReplyTooLargeError();
      throw new Error(`the reply is not valid ${encoding}: ${error.message}`);
    }) ?? bytes
  );
}

const ASCII = /^[ -~]*$/;

const redirects = ({ status, headers }: Head): boolean => headers.location !== undefined && REDIRECTS.includes(status);

/** With a `base`, no redirect may lead out of it. */
export async function sendHttp(call: HttpCall, secrets: Secrets, signal: Abortable, base?: URL): Promise<HttpReply> {
  let hop = firstHop(call, secrets);
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const { url, method, body } = hop;
    const sent: string[] = [];
    // undici writes one byte for each character.
    for (const { name, value } of hop.headers)
      sent.push(name, ASCII.test(value) ? value : Buffer.from(value).toString("latin1"));
    const request = { origin: url.origin, path: url.pathname + url.search, method, headers: sent, body };
    const reply = await exchange(dispatcherFor(call.allowPrivate), request, signal, redirects);
    const { status, headers, bytes } = reply;
    if (!redirects(reply)) {
      const encoding = bytes.length ? headers["content-encoding"] : undefined;
      const plain = encoding ? await unpacked(bytes, encoding) : bytes;
      return { status, headers, body: decodeText(plain, charsetOf(String(headers["content-type"]))) };
    }
    hop = nextHop(hop, status, Buffer.from(headers.location as string, "latin1").toString());
    if (base && !isWithin(hop.url, base)) throw new FinalError("it redirects to a URL outside the connector's");
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}
