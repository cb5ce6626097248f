/** What one process has counted since it started. No label holds an id, so the series are few. */
import { createRequire } from "node:module";
import type * as Prometheus from "prom-client";
import type { Call, CallResult } from "../protocol/calls.ts";
import type { ModelReply } from "../protocol/model-calls.ts";
import type { Census } from "../restate/census.ts";
import type { Happening, Observed } from "./happenings.ts";

// The package's index would load the OpenTelemetry API, even with tracing off.
const require = createRequire(import.meta.url);
const Registry: typeof Prometheus.Registry = require("prom-client/lib/registry.js");
const Counter: typeof Prometheus.Counter = require("prom-client/lib/counter.js");
const Gauge: typeof Prometheus.Gauge = require("prom-client/lib/gauge.js");
const Histogram: typeof Prometheus.Histogram = require("prom-client/lib/histogram.js");

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

const SHORT_SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600];
const LONG_SECONDS = [...SHORT_SECONDS, 3600, 86_400, 604_800];

class Instruments {
  readonly registry = new Registry();

  counter(name: string, help: string, labelNames: string[] = []): Prometheus.Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  gauge(name: string, help: string, labelNames: string[] = []): Prometheus.Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.registry] });
  }

  histogram(name: string, help: string, labelNames: string[], buckets: number[]): Prometheus.Histogram {
    return new Histogram({ name, help, labelNames, buckets, registers: [this.registry] });
  }
}

const outcomeOf = (result: CallResult): "reply" | "timeout" | "error" =>
  result.type === "reply" ? "reply" : result.type === "error" && result.timedOut ? "timeout" : "error";

export class Metrics {
  readonly #own = new Instruments();
  readonly #started = this.#own.counter("stepwell_runs_started_total", "Runs that began", ["workflow"]);
  readonly #ended = this.#own.counter("stepwell_runs_ended_total", "Runs that ended", ["workflow", "status"]);
  readonly #runSeconds = this.#own.histogram(
    "stepwell_run_duration_seconds",
    "From a run's start to its end, waits included",
    ["workflow"],
    LONG_SECONDS,
  );
  readonly #steps = this.#own.counter("stepwell_steps_ended_total", "Steps that ended", ["workflow", "kind", "status"]);
  readonly #retries = this.#own.counter("stepwell_step_retries_total", "Steps put off after an error", [
    "workflow",
    "kind",
  ]);
  readonly #callSeconds = this.#own.histogram(
    "stepwell_call_duration_seconds",
    "Calls that steps made",
    ["type", "outcome"],
    SHORT_SECONDS,
  );
  readonly #tokens = this.#own.counter("stepwell_model_tokens_total", "Tokens that models used", ["model"]);
  readonly #requestSeconds = this.#own.histogram(
    "stepwell_http_request_duration_seconds",
    "Requests that the gateway answered",
    ["method", "route", "status"],
    SHORT_SECONDS,
  );

  count({ workflow, status, createdAt }: Observed, happening: Happening): void {
    if (happening.type === "run.started") this.#started.inc({ workflow });
    if (happening.type === "step.retrying") this.#retries.inc({ workflow, kind: happening.step.kind });
    if (happening.type === "step.ended")
      this.#steps.inc({ workflow, kind: happening.step.kind, status: happening.step.status });
    if (happening.type !== "run.ended") return;
    this.#ended.inc({ workflow, status });
    this.#runSeconds.observe({ workflow }, (happening.at - createdAt) / 1000);
  }

  countCall({ type }: Call, result: CallResult, tookMs: number): void {
    this.#callSeconds.observe({ type, outcome: outcomeOf(result) }, tookMs / 1000);
    if (type !== "model" || result.type !== "reply") return;
    const { model, tokens } = result.value as ModelReply;
    if (tokens > 0) this.#tokens.inc({ model }, tokens);
  }

  countRequest(method: string, route: string, status: number, tookMs: number): void {
    this.#requestSeconds.observe({ method, route, status }, tookMs / 1000);
  }

  async text(): Promise<string> {
    const now = new Instruments();
    const { user, system } = process.cpuUsage();
    now.counter("process_cpu_seconds_total", "User and system CPU time").inc((user + system) / 1e6);
    now.gauge("process_resident_memory_bytes", "Resident memory").set(process.memoryUsage.rss());
    now.gauge("process_start_time_seconds", "When the process started").set(performance.timeOrigin / 1000);
    return `${await this.#own.registry.metrics()}\n${await now.registry.metrics()}`;
  }
}

/** Without a census, Restate has not answered. */
export function censusText(census: Census | undefined): Promise<string> {
  const now = new Instruments();
  now.gauge("stepwell_restate_up", "Whether Restate answered this scrape").set(census ? 1 : 0);
  const runs = now.gauge("stepwell_runs_live", "Runs of the deployment that have not ended", ["workflow", "status"]);
  const gates = now.gauge("stepwell_gates_open", "Gates of the deployment that wait for people", ["workflow"]);
  for (const { total, ...labels } of census?.runs ?? []) runs.set(labels, total);
  for (const { total, ...labels } of census?.gates ?? []) gates.set(labels, total);
  return now.registry.metrics();
}
