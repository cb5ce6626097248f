/** A real `stepwell serve`, from the build, on fresh data and a free port. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const BIN = fileURLToPath(new URL("../../dist/bin/stepwell.js", import.meta.url));
export const CANARY = "canary-5e1d0b/+secret";

export const PRINCIPALS = {
  ops: { role: "operator" },
  ops2: { role: "operator", labels: { team: "finance" } },
  alice: { role: "user", labels: { team: "finance" } },
  bob: { role: "user" },
  bot: { role: "agent" },
  trusted: { role: "agent", grants: ["workflow.cancel", "workflow.signal", "stream.append"] },
};

export const tokenOf = (who) => `${who}-token-0123456789abcdef0123456789`;

export const ENV = {
  ...process.env,
  CANARY,
  ...Object.fromEntries(Object.keys(PRINCIPALS).map((who) => [`TOKEN_${who}`, tokenOf(who)])),
};

export const BASE_CONFIG = {
  principals: Object.entries(PRINCIPALS).map(([id, rest]) => ({ id, ...rest, token: `{{secret:TOKEN_${id}}}` })),
  agent: { document_capabilities: ["interface", "private_network"], document_secrets: ["CANARY"] },
};

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(what, probe, withinMs = 30_000) {
  for (const end = Date.now() + withinMs; Date.now() < end; await sleep(25)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Steps in a line: a manual start, then each of `steps` after the one before, then a finish. */
export function chain(steps, output = undefined, more = {}) {
  const all = Object.entries({ start: { kind: "manual" }, ...steps, done: { kind: "finish", output } });
  return {
    concurrency: { max_runs: "unlimited" },
    ...more,
    steps: Object.fromEntries(all.map(([id, step], at) => [id, at ? { depends_on: all[at - 1][0], ...step } : step])),
  };
}

/** The HTTP API of a gateway. Calls are made as `ops` unless `as` names another principal, or is null. */
export class Api {
  constructor(public url: string) {}

  async call(method, path, body = undefined, { as = "ops", headers = {} } = {}) {
    const reply = await fetch(this.url + path, {
      method,
      headers: {
        ...(as && { authorization: `Bearer ${tokenOf(as)}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: body === undefined || typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    const text = await reply.text();
    const json = text && reply.headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
    return { status: reply.status, headers: reply.headers, text, json };
  }

  async ok(method, path, body = undefined, options = undefined) {
    const reply = await this.call(method, path, body, options);
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${reply.text.slice(0, 1000)}`);
    return reply.json;
  }

  define = (name, workflow) => this.ok("PUT", `/v1/workflows/${name}`, workflow);
  begin = (name, inputs = {}, options = undefined) =>
    this.ok("POST", `/v1/workflows/${name}/runs`, { inputs }, options);
  run = (name, inputs = {}, options = undefined) =>
    this.ok("POST", `/v1/workflows/${name}/runs?wait=40s`, { inputs }, options);
  get = (id) => this.ok("GET", `/v1/runs/${id}`);
  ended = (id) => this.ok("GET", `/v1/runs/${id}?wait=40s`);
  runsOf = async (name) => (await this.ok("GET", `/v1/runs?workflow=${name}&limit=1000`)).runs;
  answer = (gate, body, as = "ops") => this.call("POST", `/v1/approvals/${gate.id}`, body, { as });

  reaches = (id, status) =>
    until(`run ${id} to be ${status}`, () => this.get(id).then((run) => run.status === status && run));

  gates = (id, count = 1) =>
    until(`${count} open gates`, async () => {
      const { approvals } = await this.ok("GET", `/v1/approvals?run=${id}`);
      return approvals.length >= count && approvals;
    });

  /** Waits for the gate of this scoped step to be open. */
  gateAt = (id, step) =>
    until(`the gate of ${step}`, async () => (await this.gates(id)).find((gate) => gate.step === step));
}

export class Served extends Api {
  readonly folder = mkdtempSync(join(tmpdir(), "stepwell-test-"));
  readonly configFile = join(this.folder, "stepwell.json");
  readonly dataDir = join(this.folder, "data");
  /** All that it has printed, over all its starts. */
  log = "";
  child;
  #exited;

  constructor(
    readonly port: number,
    readonly options: { env?: object; args?: string[]; bin?: string },
  ) {
    super(`http://127.0.0.1:${port}`);
  }

  configure(config) {
    writeFileSync(this.configFile, JSON.stringify({ ...BASE_CONFIG, ...config }));
  }

  async start() {
    const { env, args = [], bin = BIN } = this.options;
    const flags = ["--config", this.configFile, "--port", String(this.port), "--data-dir", this.dataDir, ...args];
    this.child = spawn(process.execPath, [bin, "serve", ...flags], { cwd: this.folder, env: { ...ENV, ...env } });
    this.#exited = once(this.child, "exit");
    const logged = this.log.length;
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.on("data", (text) => {
        this.log += text;
      });
    }
    const isReady = () => {
      if (this.child.exitCode !== null) throw new Error(`serve exited: ${this.log}`);
      if (args.includes("services")) return this.log.includes("services are ready", logged);
      return fetch(`${this.url}/readyz`).then(
        (reply) => reply.ok,
        () => false,
      );
    };
    // On a very busy machine, loading the modules alone can take half a minute.
    await until("serve to be ready", isReady, 90_000).catch((error) => {
      throw this.child.exitCode === null ? new Error(`${error.message}: ${this.log.slice(-3000)}`) : error;
    });
  }

  /** Gives the exit code. After SIGKILL, the embedded Restate's watcher kills that too. */
  async kill(signal = "SIGKILL") {
    this.child.kill(signal);
    return (await this.#exited)[0];
  }

  async crash(downMs = 0) {
    await this.kill();
    await sleep(downMs);
    await this.start();
  }

  async dispose() {
    await this.kill();
    await sleep(50);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

export async function serve(config = {}, options = {}) {
  const served = new Served(await freePort(), options);
  served.configure(config);
  await served.start().catch(async (error) => {
    await served.dispose();
    throw error;
  });
  return served;
}
