/** What the stub server does, apart from any transport, so the virtual clock and a real socket get the same replies. */
import type { Json } from "../../src/values/json.ts";

export interface StubRequest {
  method: string;
  /** Whole, or from the path on. */
  url: string;
  /** By lower-case name. */
  headers: Record<string, string | string[] | undefined>;
  raw: string;
}

export interface StubReply {
  status: number;
  headers: Record<string, string>;
  body: string;
  delayMs: number;
}

export interface RecordedCall extends Omit<StubRequest, "url"> {
  path: string;
  query: Record<string, string>;
  /** Parsed if it is JSON. */
  body: Json;
}

function parsed(raw: string): Json {
  try {
    return JSON.parse(raw);
  } catch {
    return raw;
  }
}

/**
 * Records each call, and replies `{path, query, body}`. The query steers it:
 * `ms` delays the reply (with `slow=N`, only for the path's first N calls), `fail=N` answers 503 to the first N,
 * `status` sets the status, `retry_after` adds that header, and `size` replies with that much text.
 */
export function stubRoutes(): { calls: RecordedCall[]; respond(request: StubRequest): StubReply } {
  const calls: RecordedCall[] = [];
  const counts = new Map<string, number>();
  return {
    calls,
    respond({ url, ...request }) {
      const { pathname: path, searchParams } = new URL(url, "http://stub");
      const query = Object.fromEntries(searchParams);
      const body = parsed(request.raw);
      calls.push({ ...request, path, query, body });
      const count = (counts.get(path) ?? 0) + 1;
      counts.set(path, count);
      return {
        status: count <= Number(query.fail ?? 0) ? 503 : Number(query.status ?? 200),
        headers: {
          "content-type": query.size ? "text/plain" : "application/json",
          ...(query.retry_after && { "retry-after": query.retry_after }),
        },
        body: query.size ? "x".repeat(Number(query.size)) : JSON.stringify({ path, query, body }),
        delayMs: count <= Number(query.slow ?? count) ? Number(query.ms ?? 0) : 0,
      };
    },
  };
}
