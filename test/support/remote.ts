/** A server on loopback for workflows to call. It records each call, and answers as `stubRoutes` does unless told otherwise. */
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { until } from "./stepwell.ts";
import { type RecordedCall, stubRoutes } from "./stub-routes.ts";

export interface RemoteCall extends RecordedCall {
  key?: string;
  at: number;
  /** `dropped`: the caller hung up before the reply was sent. */
  state: "open" | "answered" | "dropped";
}

type Handler = (response: ServerResponse, call: RemoteCall) => unknown;

export class Remote {
  url = "";
  readonly #routes = stubRoutes();
  readonly calls = this.#routes.calls as RemoteCall[];
  readonly #handlers = new Map<string, Handler>();
  readonly #holds = new Map<string, Promise<void>>();
  readonly #server = createServer(async (request, response) => {
    const { method = "", url = "", headers } = request;
    const raw = await buffer(request).catch(() => undefined);
    if (!raw) return;
    const reply = this.#routes.respond({ method, url, headers, raw: raw.toString() });
    const call = this.calls.at(-1) as RemoteCall;
    Object.assign(call, { key: headers["idempotency-key"], at: Date.now(), state: "open" });
    response.on("close", () => {
      call.state = response.writableFinished ? "answered" : "dropped";
    });
    await this.#holds.get(call.path);
    const answer =
      this.#handlers.get(call.path) ?? (() => response.writeHead(reply.status, reply.headers).end(reply.body));
    if (reply.delayMs) setTimeout(answer, reply.delayMs, response, call).unref();
    else answer(response, call);
  });

  static async start(host = "127.0.0.1"): Promise<Remote> {
    const remote = new Remote();
    await once(remote.#server.listen(0, host), "listening");
    const { port } = remote.#server.address() as AddressInfo;
    remote.url = `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
    return remote;
  }

  /** Answers this path by hand, and gives its URL. */
  on(path: string, handler: Handler): string {
    this.#handlers.set(path, handler);
    return this.url + path;
  }

  /** Calls to this path get no reply until the returned function is called. */
  hold(path: string): () => void {
    let release = (): void => {};
    this.#holds.set(
      path,
      new Promise((resolve) => {
        release = resolve;
      }),
    );
    return release;
  }

  callsTo = (path: string): RemoteCall[] => this.calls.filter((call) => call.path === path);

  /** Waits for the path's `count`th call, and gives it. */
  called = (path: string, count = 1): Promise<RemoteCall> =>
    until(`call ${count} to ${path}`, () => this.callsTo(path)[count - 1]);

  /** An `http` step that posts to this server. */
  post = (path: string, more: object = {}) => ({
    kind: "http",
    method: "POST",
    url: this.url + path,
    allow_private: true,
    ...more,
  });

  async close(): Promise<void> {
    this.#server.closeAllConnections();
    await once(this.#server.close(), "close");
  }
}
