/** Reads a server's messages as all JSON from outside is read: within a limit, and with no number rounded. */
import { isObject, type Json, tryParseJson, valueAt } from "../../values/json.ts";
import { inMib, MAX_VALUE_BYTES } from "../../values/limits.ts";

export const TOO_LARGE = `the reply is over the limit of ${inMib(MAX_VALUE_BYTES)}`;

/** Only these hold a user's data. In a tool's schema, a large `maximum` must stay a number. */
const DATA_KEYS = ["structuredContent", "events"];

/** Gives nothing for text that is no JSON object. */
export function parseMessage(text: string): Json | undefined {
  let message: Json | undefined;
  try {
    message = JSON.parse(text);
    if (DATA_KEYS.some((key) => valueAt(message, ["result", key]) !== undefined)) message = tryParseJson(text);
  } catch {
    // A result that is nested too deep is refused by its call.
  }
  return isObject(message) ? message : undefined;
}

/** Gives the lines of a stream, and throws at one that is too long. */
export async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let held: Uint8Array[] = [];
  let bytes = 0;
  for await (let chunk of chunks) {
    for (let end = chunk.indexOf(10); ; end = chunk.indexOf(10)) {
      const piece = end < 0 ? chunk : chunk.subarray(0, end);
      held.push(piece);
      bytes += piece.length;
      if (bytes > MAX_VALUE_BYTES) throw new RangeError(TOO_LARGE);
      if (end < 0) break;
      yield Buffer.concat(held).toString();
      [held, bytes, chunk] = [[], 0, chunk.subarray(end + 1)];
    }
  }
  if (bytes) yield Buffer.concat(held).toString();
}
