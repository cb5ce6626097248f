/** One call through `perform`, with no Restate around it. */
import { perform } from "../../src/outbound/perform.ts";

export const secret = (name) => ({ from: "secret", name });

/** `fields` are those of an `HttpCall`, but `headers` is a map of each one's part or parts. */
export function send(url, { headers = {}, timeoutMs = 30_000, attempt = undefined, directory = ".", ...fields } = {}) {
  const written = Object.entries(headers).map(([name, parts]) => [name, [parts].flat()]);
  const call = { type: "http", method: "GET", url, headers: written, allowPrivate: true, ...fields };
  const request = { run: "run", ticket: "ticket", site: "site", call, timeoutMs, atMostOnce: false };
  return perform(request, { directory }, attempt);
}
