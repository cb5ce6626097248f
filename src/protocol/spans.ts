/**
 * The ids of a run's spans. A run outlives any process, so they are made from the run's own names: whichever
 * process makes a call or ends a step knows its parent span, and nothing is stored for it.
 */
import { sha256 } from "../values/text.ts";

/** Without `sampled`, nobody has decided yet, and the sampler goes by the trace's id. */
export type SpanLink = { traceId: string; spanId: string; sampled?: boolean };

export type Traced = { id: string; parentSpan?: SpanLink };

function spanIn({ id, parentSpan }: Traced, name: string): SpanLink {
  const { traceId = sha256(`trace ${id}`).slice(0, 32), sampled } = parentSpan ?? {};
  return { traceId, spanId: sha256(`span ${id} ${name}`).slice(0, 16), sampled };
}

export const spanOfRun = (run: Traced): SpanLink => spanIn(run, "");

/** One span covers every attempt of a step instance, with all their calls and parts. */
export const spanOfStep = (run: Traced, ticket: string): SpanLink => spanIn(run, ticket.replace(/@[\d~^]+$/, ""));

/** The span of the step whose body or compensation this step is in, or else the run's. */
export function spanAround(run: Traced, ticket: string): SpanLink {
  const owner = ticket.slice(0, ticket.lastIndexOf("/") + 1).replace(/(\[\d+\]|\{[^{}]*\})?\/$/, "");
  return owner ? spanOfStep(run, owner) : spanOfRun(run);
}
