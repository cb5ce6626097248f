/** The span of the request or the call that is under way. With tracing off nothing sets it, and it costs nothing. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { SpanLink } from "../protocol/spans.ts";

export const currentSpan = new AsyncLocalStorage<SpanLink | undefined>();

/** The W3C header that lets a remote server join the trace. */
export function traceparent(): string | undefined {
  const link = currentSpan.getStore();
  return link && `00-${link.traceId}-${link.spanId}-${link.sampled ? "01" : "00"}`;
}
