/** Sends spans to a collector, as OpenTelemetry's environment variables say. It is loaded only with tracing on. */
import { getNumberFromEnv, setGlobalErrorHandler } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { Logger } from "pino";
import { VERSION } from "../values/package.ts";
import { messageOf } from "../values/text.ts";
import { Tracing } from "./tracing.ts";

const EXPORTERS = new Map([
  ["http/protobuf", ProtobufExporter],
  ["http/json", JsonExporter],
]);

/** One slice of a fan-out would fill the library's own 2,048. */
const MAX_QUEUED_SPANS = 32_768;

export function openTracing(log: Logger): Tracing | undefined {
  const { env } = process;
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  const Exporter = EXPORTERS.get(protocol);
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT || "";
  if (!Exporter) return void log.error(`tracing is off: use the protocol http/protobuf or http/json, not ${protocol}`);
  // The library would pass it over, and export to localhost.
  if (!/^https?:$/.test(URL.parse(endpoint)?.protocol ?? ""))
    return void log.error("tracing is off: the OTLP endpoint must be an http or https URL");

  setGlobalErrorHandler((error) => log.warn(`spans were not exported: ${messageOf(error)}`));
  const resource = defaultResource()
    .merge(resourceFromAttributes({ "service.name": "stepwell", "service.version": VERSION }))
    .merge(detectResources({ detectors: [envDetector] }));
  const maxQueueSize = getNumberFromEnv("OTEL_BSP_MAX_QUEUE_SIZE") ?? MAX_QUEUED_SPANS;
  return new Tracing({ resource, spanProcessors: [new BatchSpanProcessor(new Exporter(), { maxQueueSize })] });
}
