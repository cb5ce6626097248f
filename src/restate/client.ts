/** Restate's ingress and admin API, over TCP or a Unix socket. */
import { randomUUID } from "node:crypto";
import { Pool } from "undici";
import { messageWith } from "../protocol/format.ts";
import type { HandlerName, InputOf, OutputOf, ServiceName } from "../protocol/services.ts";
import { messageOf, shorten } from "../values/text.ts";

const DEFAULT_TIMEOUT_MS = 30_000;

export interface RestateAddress {
  /** A URL, or `unix:` and the path of a socket. */
  ingress: string;
  admin: string;
  token?: string;
  /** Begins the name of each service. */
  prefix: string;
}

/** Restate or the services did not answer. What was asked may still happen. */
export class UnavailableError extends Error {}

/** The request was wrong or its handler failed, so asking again will not help. */
export class RestateError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface CallOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Calls with the same one are one invocation. */
  idempotencyKey?: string;
}

class Port {
  readonly #pool: Pool;
  readonly #base: string;
  readonly #headers: Record<string, string>;

  constructor(address: string, token: string | undefined) {
    const socketPath = /^unix:(.+)/.exec(address)?.[1];
    const url = new URL(socketPath ? "http://localhost" : address);
    this.#pool = new Pool(url.origin, { socketPath });
    this.#base = url.pathname.replace(/\/$/, "");
    this.#headers = { accept: "application/json", "content-type": "application/json" };
    if (token) this.#headers.authorization = `Bearer ${token}`;
  }

  async request(method: string, path: string, body: unknown, options: CallOptions = {}): Promise<unknown> {
    const { status, headers, bytes } = await this.#exchange(method, path, body, options);
    if (status < 300) return headers["content-type"]?.includes("json") ? JSON.parse(bytes.toString() || "null") : bytes;
    const message = `Restate answered ${status} to ${method} ${path}: ${shorten(bytes.toString(), 1000)}`;
    // Restate itself answers 500 while a partition starts, and 404 until the services are registered.
    const isFault = headers["x-restate-error-source"] === "invocation" ? status !== 503 : status === 400;
    throw isFault ? new RestateError(status, message) : new UnavailableError(message);
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  async #exchange(
    method: string,
    path: string,
    body: unknown,
    { timeoutMs = DEFAULT_TIMEOUT_MS, signal, idempotencyKey = randomUUID() }: CallOptions,
  ) {
    try {
      const reply = await this.#pool.request({
        method,
        path: this.#base + path,
        // When a partition changes leader the ingress sends a call again, and knows it only by its key.
        headers: { ...this.#headers, "idempotency-key": idempotencyKey },
        body: JSON.stringify(body),
        headersTimeout: timeoutMs,
        signal,
      });
      const bytes = Buffer.from(await reply.body.arrayBuffer());
      return { status: reply.statusCode, headers: reply.headers, bytes };
    } catch (error) {
      throw new UnavailableError(`Restate did not answer: ${messageOf(error)}`);
    }
  }
}

export class RestateClient {
  readonly prefix: string;
  readonly #ingress: Port;
  readonly #admin: Port;

  constructor({ ingress, admin, token, prefix }: RestateAddress) {
    this.prefix = prefix;
    this.#ingress = new Port(ingress, token);
    this.#admin = new Port(admin, token);
  }

  async call<Service extends ServiceName, Handler extends HandlerName<Service>>(
    service: Service,
    key: string,
    handler: Handler,
    input: InputOf<Service, Handler>,
    options?: CallOptions,
  ): Promise<OutputOf<Service, Handler>> {
    const output = await this.#ingress.request("POST", this.#path(service, key, handler), messageWith(input), options);
    return output as OutputOf<Service, Handler>;
  }

  /** Returns once the message is durable. */
  async send<Service extends ServiceName, Handler extends HandlerName<Service>>(
    service: Service,
    key: string,
    handler: Handler,
    input: InputOf<Service, Handler>,
  ): Promise<void> {
    await this.#ingress.request("POST", `${this.#path(service, key, handler)}/send`, messageWith(input));
  }

  async admin<Reply>(method: string, path: string, body?: unknown, options?: CallOptions): Promise<Reply> {
    return (await this.#admin.request(method, path, body, options)) as Reply;
  }

  async query<Row>(query: string, options?: CallOptions): Promise<Row[]> {
    return (await this.admin<{ rows: Row[] }>("POST", "/query", { query }, options)).rows;
  }

  async close(): Promise<void> {
    await Promise.all([this.#ingress.close(), this.#admin.close()]);
  }

  #path(service: ServiceName, key: string, handler: string): string {
    return `/${this.prefix}${service}/${encodeURIComponent(key)}/${handler}`;
  }
}
