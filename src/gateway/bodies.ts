/** Fastify's content-type parsers. Each is given the whole body as bytes. */
import { Refusal } from "../operations/refusal.ts";
import { type Json, parseJson } from "../values/json.ts";
import { messageOf, shorten } from "../values/text.ts";
import { decodeUtf8 } from "../values/utf8.ts";

export async function readText(_: unknown, body: Buffer): Promise<string> {
  try {
    return decodeUtf8(body);
  } catch {
    throw new Refusal("malformed", "the body is not UTF-8 text");
  }
}

export async function readJson(request: unknown, body: Buffer): Promise<Json | undefined> {
  const text = await readText(request, body);
  try {
    return text ? parseJson(text) : undefined;
  } catch (error) {
    throw new Refusal("malformed", `the body is not valid JSON: ${shorten(messageOf(error), 200)}`);
  }
}
