/** Requests to a gateway, and the two ways in which they fail. */
import type { Diagnostic } from "../language/source.ts";
import { messageOf } from "../values/text.ts";

const ANY_TYPE = "*/*";

export type ServerAddress = { url: string; token: string };
export type Query = Record<string, string | number | undefined>;

interface RequestParts {
  query?: Query;
  headers?: Record<string, string>;
  body?: unknown;
  /** In place of `body`: YAML or JSON, sent as it was written. */
  document?: string;
  signal?: AbortSignal;
}

/** The server refused. The message is its problem document's `detail`. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly errors?: Diagnostic[],
  ) {
    super(message);
  }
}

/** No whole answer came, so what was asked may or may not have been done. */
export class UnreachableError extends Error {}

export const isTransient = (error: unknown): error is Error =>
  error instanceof UnreachableError || (error instanceof ApiError && error.status >= 502);

/** `fetch` gives a reply five minutes, and a `wait` may last an hour. The program's own proxy, if any, still applies. */
async function untimed(): Promise<RequestInit["dispatcher"]> {
  const { getGlobalDispatcher } = await import("undici");
  const patient = getGlobalDispatcher().compose(
    (dispatch) => (options, handler) => dispatch({ ...options, headersTimeout: 0 }, handler),
  );
  return patient as unknown as RequestInit["dispatcher"];
}

export class Connection {
  readonly #url: string;
  readonly #token: string;

  constructor({ url, token }: ServerAddress) {
    this.#url = url.replace(/\/+$/, "");
    this.#token = token;
  }

  async json<Reply>(method: string, path: string, parts: RequestParts = {}): Promise<Reply> {
    const reply = await this.#request(method, path, "application/json", parts);
    return JSON.parse(await reply.text().catch(this.#lost));
  }

  /** Of any type. `Response.text` would drop a BOM. */
  async text(path: string): Promise<string> {
    const reply = await this.#request("GET", path, ANY_TYPE, {});
    return Buffer.from(await reply.arrayBuffer().catch(this.#lost)).toString();
  }

  /** The text of an event stream; undefined if the server says that no event follows. */
  async stream(path: string, parts: RequestParts): Promise<ReadableStream<string> | undefined> {
    const { body } = await this.#request("GET", path, "text/event-stream", parts);
    if (!body) return undefined;
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    return new ReadableStream({
      pull: async (controller) => {
        const { done, value } = await reader.read().catch(this.#lost);
        done ? controller.close() : controller.enqueue(value);
      },
      cancel: () => reader.cancel(),
    });
  }

  async #request(
    method: string,
    path: string,
    accept: string,
    { query = {}, headers, body, document, signal }: RequestParts,
  ): Promise<Response> {
    const url = new URL(this.#url + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const [sent, sentType] = document === undefined ? [JSON.stringify(body), "json"] : [document, "yaml"];
    const typed = sent === undefined ? headers : { ...headers, "content-type": `application/${sentType}` };
    const all = new Headers({ accept, authorization: `Bearer ${this.#token}`, ...typed });
    const dispatcher = query.wait === undefined ? undefined : await untimed();
    const reply = await fetch(url, { method, headers: all, body: sent, signal, dispatcher }).catch(this.#lost);
    const type = reply.headers.get("content-type") ?? "";
    if (reply.status === 204 || (reply.ok && (accept === ANY_TYPE || type.startsWith(accept)))) return reply;
    const text = await reply.text().catch(this.#lost);
    const { detail, errors } = type.startsWith("application/problem+json") ? JSON.parse(text) : ({} as never);
    throw new ApiError(
      reply.status,
      detail ?? `${this.#url} answered ${reply.status}, and not as Stepwell does`,
      errors,
    );
  }

  readonly #lost = (error: Error): never => {
    if (error.name === "AbortError") throw error;
    const { cause = error } = error;
    const why = (cause as NodeJS.ErrnoException).code === "ECONNREFUSED" ? "nothing listens there" : messageOf(cause);
    throw new UnreachableError(`cannot reach ${this.#url}: ${why}`);
  };
}
