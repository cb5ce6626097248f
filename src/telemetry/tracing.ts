/**
 * Spans. A request's and a call's are measured as they happen. A step's and a run's are written when they end,
 * from the times in the history, so no span stays open through a wait or is lost with a process.
 */
import type { IncomingHttpHeaders } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Attributes,
  type Context,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  TraceFlags,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { BasicTracerProvider, RandomIdGenerator, type TracerConfig } from "@opentelemetry/sdk-trace-base";
import type { Call, CallRequest, CallResult, HttpReply } from "../protocol/calls.ts";
import type { ModelReply } from "../protocol/model-calls.ts";
import { type SpanLink, spanAround, spanOfRun, spanOfStep } from "../protocol/spans.ts";
import { VERSION } from "../values/package.ts";
import { currentSpan } from "./current-span.ts";
import { discreet, type EndedStep, type Happening, hasGoneWrong, type Observed } from "./happenings.ts";

const FLUSH_WITHIN_MS = 3000;

function linkTo(span: Span): SpanLink {
  const { traceId, spanId, traceFlags } = span.spanContext();
  return { traceId, spanId, sampled: Boolean(traceFlags & TraceFlags.SAMPLED) };
}

/** A path or a query may hold a token, and all of a connector's URL may be a secret. */
function describe(call: Call): [name: string, attributes: Attributes] {
  if (call.type !== "http") return [call.type, {}];
  const { method, connector, url } = call;
  const host = connector === undefined ? URL.parse(url)?.hostname : undefined;
  return [method, { "http.request.method": method, "server.address": host, "stepwell.connector": connector }];
}

function describeResult(span: Span, { type }: Call, result: CallResult): void {
  if (result.type === "error") span.setStatus({ code: SpanStatusCode.ERROR, message: discreet(result.error) });
  if (result.type !== "reply") return;
  if (type === "model") {
    const { model, tokens } = result.value as ModelReply;
    span.setAttributes({ "gen_ai.response.model": model, "stepwell.tokens": tokens });
  } else if (type === "http") {
    const { status } = result.value as HttpReply;
    span.setAttribute("http.response.status_code", status);
    if (status >= 400) span.setStatus({ code: SpanStatusCode.ERROR });
  }
}

export class Tracing {
  readonly #provider: BasicTracerProvider;
  readonly #tracer: Tracer;
  readonly #propagator = new W3CTraceContextPropagator();
  /** The library takes a span's ids only from its generator. */
  #dictated?: SpanLink;

  constructor(config: TracerConfig) {
    const random = new RandomIdGenerator();
    const idGenerator = {
      generateTraceId: () => this.#dictated?.traceId ?? random.generateTraceId(),
      generateSpanId: () => this.#dictated?.spanId ?? random.generateSpanId(),
    };
    this.#provider = new BasicTracerProvider({ ...config, idGenerator });
    this.#tracer = this.#provider.getTracer("stepwell", VERSION);
  }

  /** It ends without a status if the client left first. */
  request(method: string, route: string, headers: IncomingHttpHeaders): { link: SpanLink; end(status?: number): void } {
    const span = this.#tracer.startSpan(
      `${method} ${route}`,
      { kind: SpanKind.SERVER, attributes: { "http.request.method": method, "http.route": route } },
      this.#propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter),
    );
    function end(status?: number): void {
      if (status) span.setAttribute("http.response.status_code", status);
      if (status && status >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end();
    }
    return { link: linkTo(span), end };
  }

  async call({ run, parentSpan, ticket, call }: CallRequest, make: () => Promise<CallResult>): Promise<CallResult> {
    const [name, attributes] = describe(call);
    const span = this.#tracer.startSpan(
      name,
      // On the clock of the history, so that it lies within its step.
      { kind: SpanKind.CLIENT, startTime: Date.now(), attributes: { "stepwell.run.id": run, ...attributes } },
      this.#under(spanOfStep({ id: run, parentSpan }, ticket)),
    );
    const result = await currentSpan.run(linkTo(span), make);
    describeResult(span, call, result);
    span.end(Date.now());
    return result;
  }

  trace(run: Observed, happening: Happening): void {
    if (happening.type === "step.ended") this.#traceStep(run, happening.step);
    if (happening.type === "run.ended") this.#traceRun(run, happening.at);
  }

  /** Sends what is left, unless the collector is slow to take it. */
  async close(): Promise<void> {
    await Promise.race([this.#provider.shutdown().catch(() => {}), sleep(FLUSH_WITHIN_MS, null, { ref: false })]);
  }

  #traceRun(run: Observed, endedAt: number): void {
    const { id, workflow, hash, status, error, createdAt, parentSpan } = run;
    const attributes = {
      "stepwell.run.id": id,
      "stepwell.workflow": workflow,
      "stepwell.workflow.hash": hash,
      "stepwell.status": status,
    };
    const span = this.#startAs(spanOfRun(run), `run ${workflow}`, { startTime: createdAt, attributes }, parentSpan);
    if (hasGoneWrong(run)) span.setStatus({ code: SpanStatusCode.ERROR, message: discreet(error) });
    span.end(endedAt);
  }

  #traceStep(run: Observed, { id, kind, status, attempt, error, ticket, startedAt, finishedAt }: EndedStep): void {
    const attributes = {
      "stepwell.run.id": run.id,
      "stepwell.workflow": run.workflow,
      "stepwell.step.id": id,
      "stepwell.step.kind": kind,
      "stepwell.step.attempts": attempt,
      "stepwell.status": status,
    };
    const name = `step ${id.replaceAll(/\[\d+\]/g, "")}`;
    const options = { startTime: startedAt, attributes };
    const span = this.#startAs(spanOfStep(run, ticket), name, options, spanAround(run, ticket));
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: discreet(error) });
    span.end(finishedAt);
  }

  #startAs(ids: SpanLink, name: string, options: SpanOptions, parent?: SpanLink): Span {
    const context = parent ? this.#under(parent) : ROOT_CONTEXT;
    this.#dictated = ids;
    const span = this.#tracer.startSpan(name, options, context);
    this.#dictated = undefined;
    return span;
  }

  #under(parent: SpanLink): Context {
    // A span that is never ended is never sent. This one only asks the sampler what it will say of the root.
    const { traceId, spanId, sampled = this.#startAs(parent, "", {}).isRecording() } = parent;
    const traceFlags = sampled ? TraceFlags.SAMPLED : TraceFlags.NONE;
    return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags });
  }
}
