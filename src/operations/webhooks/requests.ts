/** Reads a request's query and body. */
import type { WebhookRequest } from "../../protocol/webhooks.ts";
import { charsetOf, decodeText } from "../../values/charsets.ts";
import { type Json, type JsonObject, parseJson, TooDeepError } from "../../values/json.ts";
import { inMib } from "../../values/limits.ts";
import { checkFits } from "../../values/size.ts";
import { messageOf, shorten } from "../../values/text.ts";
import { Refusal } from "../refusal.ts";

/** A request as it came. The names of its headers are in lower case. */
export type Arrival = Pick<WebhookRequest, "method" | "path" | "headers"> & { search: string; bytes: Buffer };

/** Decoding a million would hold up the gateway for seconds. */
const MAX_FORM_FIELDS = 10_000;

/** A name that comes more than once has a list. */
function fieldsOf(pairs: Iterable<[string, Json]>): JsonObject {
  const lists = new Map<string, Json[]>();
  for (const [name, value] of pairs) if (!lists.get(name)?.push(value)) lists.set(name, [value]);
  return Object.fromEntries([...lists].map(([name, values]) => [name, values.length > 1 ? values : (values[0] ?? "")]));
}

/** `URLSearchParams` reads escapes as UTF-8, so those of another character set are written again in that. */
function readForm(bytes: Buffer, text: string, charset: string | undefined): JsonObject {
  if (text.split("&", MAX_FORM_FIELDS + 1).length > MAX_FORM_FIELDS)
    throw new Error(`the form is over the limit of ${MAX_FORM_FIELDS} fields`);
  if (!charset || charset.startsWith("utf-16")) return fieldsOf(new URLSearchParams(text));
  const byteOf = (sign: string): string =>
    sign === "+" ? " " : String.fromCharCode(Number.parseInt(sign.slice(1), 16));
  const recode = (part: string): string =>
    encodeURIComponent(decodeText(Buffer.from(part.replaceAll(/\+|%[\da-f]{2}/gi, byteOf), "latin1"), charset));
  return fieldsOf(new URLSearchParams(bytes.toString("latin1").replaceAll(/[^&=]+/g, recode)));
}

async function readMultipart(bytes: Buffer, type: string): Promise<JsonObject> {
  const pairs: [string, Json][] = [];
  for (const [field, part] of await new Response(bytes, { headers: { "content-type": type } }).formData()) {
    const base64 = typeof part === "string" ? "" : Buffer.from(await part.arrayBuffer()).toString("base64");
    pairs.push([
      field,
      typeof part === "string" ? part : { name: part.name, type: part.type, size: part.size, base64 },
    ]);
  }
  return fieldsOf(pairs);
}

/** Senders mislabel their bodies, as `curl -d` does, so JSON is known by its text. */
async function readBody(bytes: Buffer, text: string, type: string): Promise<Json> {
  if (/^multipart\/form-data/i.test(type)) return readMultipart(bytes, type);
  const [saysJson, opensJson] = [/^[^;]*json/i.test(type), /^\s*[[{]/.test(text)];
  try {
    if (saysJson || opensJson) return parseJson(text);
  } catch (error) {
    if ((saysJson && opensJson) || error instanceof TooDeepError) throw error;
  }
  return /^application\/x-www-form-urlencoded/i.test(type) ? readForm(bytes, text, charsetOf(type)) : text;
}

export async function readRequest({ method, path, headers, search, bytes }: Arrival): Promise<WebhookRequest> {
  const { "content-type": type = "", "content-encoding": encoding = "identity" } = headers;
  if (/gzip|deflate|br|zstd/i.test(encoding))
    throw new Refusal("malformed", "send the body without a Content-Encoding");
  const text = decodeText(bytes, charsetOf(type));
  const body = await readBody(bytes, text, type).catch((error) => {
    throw new Refusal("malformed", `the body cannot be read: ${shorten(messageOf(error), 200)}`);
  });
  return { method, path, query: fieldsOf(new URLSearchParams(search)), headers, body, raw_body: text };
}

/** Escapes and copies can make a request several times its size, and Restate retries an oversized message for ever. */
export function checkStorable(value: Json, maxBytes: number): void {
  try {
    checkFits(value, maxBytes);
  } catch (error) {
    if (error instanceof TooDeepError) throw new Refusal("malformed", error.message);
    throw new Refusal("unfit", `written as JSON, what is kept of the request is over the limit of ${inMib(maxBytes)}`);
  }
}
