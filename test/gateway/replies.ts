/** Reading what the gateway answers: problem documents, pages and event streams. */
import { STATUS_CODES } from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { expect } from "vitest";
import { tokenOf } from "../support/stepwell.ts";

export function expectProblem(reply, status, cause) {
  expect(reply.json).toMatchObject({
    type: "about:blank",
    title: STATUS_CODES[status],
    status,
    detail: expect.stringContaining(cause),
  });
  expect(reply.status).toBe(status);
  expect(reply.headers.get("content-type")).toContain("application/problem+json");
}

/** Follows `next` to the end, and gives each page's `field`. */
export async function pagesOf(api, path, field, options = undefined) {
  const pages = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await api.ok("GET", `${path}&cursor=${cursor}`, undefined, options);
    pages.push(page[field]);
    cursor = page.next;
  }
  return pages;
}

/** `events` fills as they come, and `closed` resolves to them when the gateway ends the stream. */
export async function watch(api, id, headers = {}) {
  const reply = await fetch(`${api.url}/v1/runs/${id}/events`, {
    headers: { authorization: `Bearer ${tokenOf("ops")}`, ...headers },
  });
  const events = [];
  async function read() {
    let eventId: string | undefined;
    for await (const line of createInterface({ input: Readable.from(reply.body ?? []) })) {
      if (line.startsWith("id: ")) eventId = line.slice(4);
      if (line.startsWith("data: ")) events.push({ eventId, ...JSON.parse(line.slice(6)) });
    }
    return events;
  }
  return { reply, events, closed: read() };
}
