/** This process's connections: one to each server, opened by the first call that needs it and shared by the rest. */
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type AuthProvider, Client, type jsonSchemaValidator, SdkHttpError } from "@modelcontextprotocol/client";
import { VERSION } from "../../values/package.ts";
import { shorten } from "../../values/text.ts";
import { FinalError } from "../failures.ts";
import { Tokens } from "../oauth.ts";
import { Secrets } from "../secrets.ts";
import { connections } from "./pool.ts";
import { type HttpRoute, type McpServer, type Route, routeTo, type StdioRoute } from "./server.ts";
import { ChildTransport } from "./stdio.ts";
import { HttpTransport, LOST } from "./streamable.ts";

const CONNECT_MS = 60_000;
/** A child that stays silent this long is taken for one that knows only the handshake of 2025. */
const STDIO_PROBE_MS = 5000;
const MAX_PAGES = 1000;
const FAREWELL_MS = 1000;
const HEARING_MS = 1000;

/** A step checks a result with `output_schema`. A server's own patterns could take any time to match. */
const UNCHECKED: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

export class Connection {
  readonly ready: Promise<Client>;
  readonly #closing = new AbortController();
  /** Aborted once the connection is gone. */
  readonly closed: AbortSignal = this.#closing.signal;
  readonly #deafening = new AbortController();
  /** Aborted once a notification may have been missed. Calls may still work. */
  readonly deaf: AbortSignal = this.#deafening.signal;
  /** Whether a server of 2025 has a way to send notifications. */
  #notifies = Promise.resolve(true);
  #transport?: ChildTransport | HttpTransport;
  #users = 0;
  #isRetired = false;
  /** The OAuth tokens that it has sent lately, for each call to mask. */
  #tokens: string[] = [];

  constructor(
    readonly server: McpServer,
    private readonly directory: string,
    readonly route: Route,
  ) {
    this.ready = "url" in route ? this.#dial(route) : this.#spawn(route);
    this.ready.catch(() => this.retire());
  }

  /** Whether a call with these settings may share it. */
  serves(server: McpServer, route: Route): boolean {
    const same = JSON.stringify([server.auth, route]) === JSON.stringify([this.server.auth, this.route]);
    return same && !this.#isRetired;
  }

  async use<Result>(secrets: Secrets, signal: AbortSignal, ask: (client: Client) => Promise<Result>): Promise<Result> {
    this.#users++;
    try {
      const client = await Promise.race([this.ready, once(signal, "abort")]);
      signal.throwIfAborted();
      return await ask(client as Client);
    } catch (error) {
      const child = this.#transport;
      if (!(child instanceof ChildTransport) || !child.ending) throw error;
      const lastWords = shorten(secrets.mask(child.stderr).trim().split("\n").slice(-20).join(" "), 600);
      throw new Error(child.ending + (lastWords && `: ${lastWords.replace(/\s+/g, " ")}`));
    } finally {
      for (const token of this.#tokens) secrets.guard(token);
      if (!--this.#users && this.#isRetired) void this.close();
    }
  }

  /** Returns once the notifications of a server of 2025 will arrive. */
  async hearing(): Promise<void> {
    // Some servers send no headers until they have something to say.
    if (!(await Promise.race([this.#notifies, sleep(HEARING_MS, true, { ref: false })])))
      throw new FinalError("it offers no stream for its notifications");
    if (this.deaf.aborted) throw new Error(LOST);
  }

  /** It takes no more calls, and closes once those under way have ended. */
  retire(): void {
    this.#isRetired = true;
    if (!this.#users) void this.close();
  }

  async close(): Promise<void> {
    this.#isRetired = true;
    if (this.closed.aborted) return;
    this.#closing.abort();
    this.#deafening.abort();
    const transport = this.#transport;
    if (transport instanceof HttpTransport)
      await Promise.race([
        transport.terminateSession().catch(() => {}),
        once(AbortSignal.timeout(FAREWELL_MS), "abort"),
      ]);
    await transport?.close();
  }

  async #connect(
    transport: ChildTransport | HttpTransport,
    mode: "auto" | "legacy",
    probeMs?: number,
  ): Promise<Client> {
    const timeout = this.server.timeout ?? CONNECT_MS;
    const client = new Client(
      { name: "stepwell", version: VERSION },
      {
        versionNegotiation: { mode, probe: { timeoutMs: probeMs ?? timeout } },
        jsonSchemaValidator: UNCHECKED,
        listMaxPages: MAX_PAGES,
        logger: {},
      },
    );
    this.#transport = transport;
    await client.connect(transport, { timeout, signal: this.closed });
    client.onclose = () => void this.close();
    return client;
  }

  async #dial(route: HttpRoute): Promise<Client> {
    let settle: (notifies: boolean) => void;
    this.#notifies = new Promise((resolve) => {
      settle = resolve;
    });
    const standing = { opened: () => settle(true), refused: () => settle(false), ended: () => this.#deafening.abort() };
    return this.#connect(new HttpTransport(route, this.#authProvider(), standing), "auto");
  }

  /** Some servers exit at any request that comes before the handshake of 2025. */
  async #spawn(route: StdioRoute): Promise<Client> {
    const first = new ChildTransport(route);
    return this.#connect(first, "auto", STDIO_PROBE_MS).catch((error) => {
      if (!first.ending || this.closed.aborted) throw error;
      return this.#connect(new ChildTransport(route), "legacy");
    });
  }

  #authProvider(): AuthProvider | undefined {
    const { auth } = this.server;
    if (auth?.kind !== "oauth2") return undefined;
    const get = async (refused?: string): Promise<string> => {
      const secrets = new Secrets(this.directory);
      const token = await new Tokens(auth, true, secrets).get(new AbortController().signal, refused);
      if (token !== this.#tokens[0]) this.#tokens = [token, ...this.#tokens.slice(0, 2)];
      return token;
    };
    return { token: () => get(), onUnauthorized: async () => void (await get(this.#tokens[0])) };
  }
}

/** A server that has restarted turns a request of its old session away, unread. */
const isStale = (error: unknown): boolean => error instanceof SdkHttpError && [400, 404].includes(error.status);

export async function withServer<Result>(
  server: McpServer,
  directory: string,
  secrets: Secrets,
  signal: AbortSignal,
  ask: (client: Client, connection: Connection) => Promise<Result>,
  { mustHear = false, mayRedial = true } = {},
): Promise<Result> {
  const route = routeTo(server, directory, secrets);
  const key = `${server.name} ${directory}`;
  const known = connections.get(key) as Connection | undefined;
  const connection =
    known?.serves(server, route) && !(mustHear && known.deaf.aborted)
      ? known
      : new Connection(server, directory, route);
  if (connection !== known) known?.retire();
  connections.set(key, connection);
  try {
    return await connection.use(secrets, signal, (client) => ask(client, connection));
  } catch (error) {
    if (!isStale(error)) throw error;
    connection.retire();
    if (connection !== known || !mayRedial) throw error;
    return withServer(server, directory, secrets, signal, ask, { mustHear, mayRedial: false });
  }
}
