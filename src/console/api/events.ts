/** Follows a run's events through outages, each once and in order. */
import { createParser } from "eventsource-parser";
import type { RunEventRecord } from "./records.ts";
import { ApiError, isOutage, open, path } from "./request.ts";

const AGAIN_IN_MS = 1000;
/** The gateway sends a comment every 30 seconds. */
const SILENT_FOR_MS = 45_000;

const shown = (signal: AbortSignal): Promise<unknown> =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));

/** Resolves once the run has ended and all its events have come, or the API has refused, or `signal` aborts. */
export async function followEvents(
  run: string,
  take: (event: RunEventRecord) => void,
  signal: AbortSignal,
  after = 0,
): Promise<void> {
  /** False if there is nothing more to hear. */
  async function listen(connection: AbortController): Promise<boolean> {
    const parts = { headers: { "last-event-id": String(after) }, signal: AbortSignal.any([signal, connection.signal]) };
    const reply = await open("GET", path`/runs/${run}/events`, parts);
    if (reply.status === 204 || !reply.body) return false;
    const parser = createParser({
      onEvent({ data }) {
        const event: RunEventRecord = JSON.parse(data);
        after = event.seq;
        take(event);
      },
    });
    for (const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader(); ; ) {
      const silence = setTimeout(() => connection.abort(), SILENT_FOR_MS);
      const { done, value } = await reader.read().finally(() => clearTimeout(silence));
      if (done) return true;
      parser.feed(value);
    }
  }

  while (!signal.aborted) {
    // A browser has six connections to a host for all its tabs, so one that is out of sight holds none.
    if (document.hidden) await shown(signal);
    const connection = new AbortController();
    document.addEventListener("visibilitychange", () => connection.abort(), { signal: connection.signal });
    const before = after;
    const hasMore = await listen(connection).catch((error) => !(error instanceof ApiError) || isOutage(error));
    connection.abort();
    if (!hasMore) return;
    if (after === before) await new Promise((resolve) => setTimeout(resolve, AGAIN_IN_MS));
  }
}
