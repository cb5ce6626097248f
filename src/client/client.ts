/** A typed client of the HTTP API. */
import { setTimeout as sleep } from "node:timers/promises";
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { ActFilter, ActRecord } from "../operations/audit.ts";
import type { putWorkflow, validateWorkflow } from "../operations/defining.ts";
import type { Answer } from "../operations/gates.ts";
import type { PauseOrder } from "../operations/pausing.ts";
import type {
  AnswerRecord,
  DeploymentRecord,
  GateRecord,
  InstanceRecord,
  RunRecord,
  RunSummaryRecord,
  WorkflowDetail,
  WorkflowRecord,
} from "../operations/records.ts";
import type { AppendRecord, EventOrder } from "../operations/streams.ts";
import { hasEnded, type RunStatus } from "../protocol/runs.ts";
import type { Json } from "../values/json.ts";
import { artifactOf } from "./artifacts.ts";
import { Connection, isTransient, type Query, type ServerAddress } from "./connection.ts";
import type { RunEventRecord } from "./events.ts";

const MAX_PAGE_LENGTH = 1000;
const RECONNECT_MS = 500;

export interface StartOptions {
  inputs?: Json;
  /** The id of a start step. */
  start?: string;
  idempotencyKey?: string;
  /** How long to wait for the run's end, such as `30s`. */
  wait?: string;
}

export interface EventOptions {
  /** The `seq` of the last event that is known already. */
  after?: number;
  signal?: AbortSignal;
  /** Called once each time that the server is lost. */
  onOutage?: (error: Error) => void;
}

/** Without a `limit`, a listing has everything. */
type Limit = { limit?: number };

const path = (parts: TemplateStringsArray, ...names: string[]): string =>
  String.raw(parts, ...names.map(encodeURIComponent));

export class Client {
  readonly #connection: Connection;

  constructor(address: ServerAddress) {
    this.#connection = new Connection(address);
  }

  workflows(): Promise<WorkflowRecord[]> {
    return this.#connection
      .json<{ workflows: WorkflowRecord[] }>("GET", "/v1/workflows")
      .then(({ workflows }) => workflows);
  }

  workflow(name: string): Promise<WorkflowDetail> {
    return this.#connection.json("GET", path`/v1/workflows/${name}`);
  }

  /** The document is YAML or JSON. */
  put(name: string, document: string): ReturnType<typeof putWorkflow> {
    return this.#connection.json("PUT", path`/v1/workflows/${name}`, { document });
  }

  validate(document: string): Promise<ReturnType<typeof validateWorkflow>> {
    return this.#connection.json("POST", "/v1/validate", { document });
  }

  delete(name: string): Promise<{ ok: boolean }> {
    return this.#connection.json("DELETE", path`/v1/workflows/${name}`);
  }

  arm(name: string): Promise<WorkflowDetail> {
    return this.#connection.json("POST", path`/v1/workflows/${name}/arm`);
  }

  disarm(name: string): Promise<WorkflowDetail> {
    return this.#connection.json("POST", path`/v1/workflows/${name}/disarm`);
  }

  start(workflow: string, { inputs, start, idempotencyKey, wait }: StartOptions = {}): Promise<RunRecord> {
    const headers = idempotencyKey === undefined ? undefined : { "idempotency-key": idempotencyKey };
    const request = { query: { wait }, headers, body: { inputs, start } };
    return this.#connection.json("POST", path`/v1/workflows/${workflow}/runs`, request);
  }

  /** Newest first. */
  runs({
    limit,
    ...filter
  }: { workflow?: string; status?: RunStatus; key?: string; parent?: string } & Limit = {}): Promise<
    RunSummaryRecord[]
  > {
    return this.#list("/v1/runs", "runs", filter, limit);
  }

  run(id: string, { wait }: { wait?: string } = {}): Promise<RunRecord> {
    return this.#connection.json("GET", path`/v1/runs/${id}`, { query: { wait } });
  }

  /** The steps of a run's bodies. */
  steps(id: string, { limit }: Limit = {}): Promise<InstanceRecord[]> {
    return this.#list(path`/v1/runs/${id}/steps`, "steps", {}, limit);
  }

  /** A run's output, even if it is too large for the run's record. */
  async output(run: RunRecord): Promise<Json> {
    const artifact = artifactOf(run);
    return artifact ? this.#connection.json("GET", path`/v1/artifacts/${artifact}`) : run.output;
  }

  artifact(id: string): Promise<string> {
    return this.#connection.text(path`/v1/artifacts/${id}`);
  }

  append(stream: string, event: EventOrder): Promise<AppendRecord> {
    return this.#connection.json("POST", path`/v1/streams/${stream}/events`, { body: event });
  }

  cancel(id: string, reason?: string, compensate?: boolean): Promise<RunRecord> {
    return this.#connection.json("POST", path`/v1/runs/${id}/cancel`, { body: { reason, compensate } });
  }

  retry(id: string, { from, latest }: { from?: string; latest?: boolean } = {}): Promise<RunRecord> {
    return this.#connection.json("POST", path`/v1/runs/${id}/retry`, { body: { from, latest } });
  }

  pause(id: string, { reason, beforeStep }: PauseOrder = {}): Promise<RunRecord> {
    return this.#connection.json("POST", path`/v1/runs/${id}/pause`, { body: { reason, before_step: beforeStep } });
  }

  resume(id: string, { reason, beforeStep }: PauseOrder = {}): Promise<RunRecord> {
    return this.#connection.json("POST", path`/v1/runs/${id}/resume`, { body: { reason, before_step: beforeStep } });
  }

  deployment(): Promise<DeploymentRecord> {
    return this.#connection.json("GET", "/v1/deployment");
  }

  pauseDeployment(reason?: string): Promise<DeploymentRecord> {
    return this.#connection.json("POST", "/v1/deployment/pause", { body: { reason } });
  }

  resumeDeployment(reason?: string): Promise<DeploymentRecord> {
    return this.#connection.json("POST", "/v1/deployment/resume", { body: { reason } });
  }

  /** Newest first. */
  audit({ limit, ...filter }: ActFilter & Limit = {}): Promise<ActRecord[]> {
    return this.#list("/v1/audit", "acts", filter, limit);
  }

  /** Without `run`, a broadcast. */
  signal(name: string, more: { payload?: Json; run?: string } = {}): Promise<{ delivered: number }> {
    return this.#connection.json("POST", "/v1/signals", { body: { name, ...more } });
  }

  /** The open gates, `human` ones too. */
  approvals({ limit, ...filter }: { run?: string; workflow?: string } & Limit = {}): Promise<GateRecord[]> {
    return this.#list("/v1/approvals", "approvals", filter, limit);
  }

  approval(id: string): Promise<GateRecord> {
    return this.#connection.json("GET", path`/v1/approvals/${id}`);
  }

  answer(id: string, answer: Answer): Promise<AnswerRecord> {
    return this.#connection.json("POST", path`/v1/approvals/${id}`, { body: answer });
  }

  /** A run's history and then its live events, each once, until it ends. It waits out a restart of the server. */
  async *events(id: string, { after = 0, signal, onOutage }: EventOptions = {}): AsyncGenerator<RunEventRecord> {
    let isLost = false;
    for (;;) {
      try {
        const request = { headers: { "last-event-id": String(after) }, signal };
        const text = await this.#connection.stream(path`/v1/runs/${id}/events`, request);
        if (!text) return;
        isLost = false;
        for await (const { data } of text.pipeThrough(new EventSourceParserStream())) {
          const event: RunEventRecord = JSON.parse(data);
          after = event.seq;
          yield event;
          if (event.type === "run" && hasEnded(event.status)) return;
        }
      } catch (error) {
        if (signal?.aborted || !isTransient(error)) throw error;
        if (!isLost) onOutage?.(error);
        isLost = true;
      }
      await sleep(RECONNECT_MS, undefined, { signal });
    }
  }

  async #list<Key extends string, Item>(route: string, key: Key, filter: Query, limit = Infinity): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: string | undefined;
    do {
      const query = { ...filter, cursor, limit: Math.min(limit - items.length, MAX_PAGE_LENGTH) };
      const page = await this.#connection.json<Record<Key, Item[]> & { next: string | null }>("GET", route, { query });
      items.push(...page[key]);
      cursor = page.next ?? undefined;
    } while (cursor && items.length < limit);
    return items.slice(0, limit);
  }
}
