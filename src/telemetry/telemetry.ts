/** What a process tells of its work: the log, the metrics and, where a collector is named, spans. */
import type { Logger } from "pino";
import type { CallRequest, CallResult } from "../protocol/calls.ts";
import type { HistoryEntry } from "../protocol/runs.ts";
import { spanOfRun } from "../protocol/spans.ts";
import { happeningsIn, type Observed } from "./happenings.ts";
import { logHappening } from "./lines.ts";
import { Metrics } from "./metrics.ts";
import type { Tracing } from "./tracing.ts";

/** OpenTelemetry's own default is to export to localhost. Here, only an endpoint turns tracing on. */
const wantsTraces = (env: NodeJS.ProcessEnv): boolean =>
  Boolean(env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT) &&
  env.OTEL_SDK_DISABLED?.toLowerCase() !== "true" &&
  env.OTEL_TRACES_EXPORTER !== "none";

export class Telemetry {
  readonly metrics = new Metrics();

  constructor(
    private readonly log?: Logger,
    readonly tracing?: Tracing,
  ) {}

  static async open(log: Logger): Promise<Telemetry> {
    if (!wantsTraces(process.env)) return new Telemetry(log);
    const { openTracing } = await import("./exporting.ts");
    return new Telemetry(log, openTracing(log));
  }

  /** For what a slice has saved. `isFirst` means that this history opens the run's. */
  report(run: Observed, history: HistoryEntry[], isFirst: boolean): void {
    const traceId = this.tracing && spanOfRun(run).traceId;
    for (const happening of happeningsIn(history, isFirst)) {
      this.metrics.count(run, happening);
      this.tracing?.trace(run, happening);
      if (this.log) logHappening(this.log, run, happening, traceId);
    }
  }

  async observeCall(request: CallRequest, make: () => Promise<CallResult>): Promise<CallResult> {
    const startedAt = performance.now();
    const result = await (this.tracing ? this.tracing.call(request, make) : make());
    this.metrics.countCall(request.call, result, performance.now() - startedAt);
    return result;
  }
}
