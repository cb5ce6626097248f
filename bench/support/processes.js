/** The processes under measurement. Each listens on loopback, on fresh data, and ends with the benchmark. */
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Pool } from "undici";

const TOKEN = "bench-token";
const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));
export const BIN = pathOf("../../dist/bin/stepwell.js");

const cleanups = [];
process.on("exit", () => {
  for (const cleanup of cleanups.reverse()) cleanup();
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "stepwell-bench-"));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

function stopperOf(child) {
  cleanups.push(() => child.kill("SIGKILL"));
  return () => child.kill("SIGKILL") && once(child, "exit");
}

function jsonOver(pool, headers = {}) {
  return async (path, body, method = body === undefined ? "GET" : "POST") => {
    const typed = body === undefined ? headers : { ...headers, "content-type": "application/json" };
    const reply = await pool.request({ path, method, headers: typed, body: JSON.stringify(body) });
    if (reply.statusCode >= 300) throw new Error(`${path}: ${reply.statusCode} ${await reply.body.text()}`);
    return reply.body.json();
  };
}

async function forked(file, ...args) {
  const child = fork(pathOf(file), args);
  const stop = stopperOf(child);
  const [address] = await once(child, "message");
  return { address, stop };
}

/** A server that answers `{n}` with `{n: n + 1}`, and GET with how many such calls it has had. */
export async function startRemote() {
  const { address: url, stop } = await forked("remote.js");
  return { url, stop, calls: () => jsonOver(new Pool(url))("/") };
}

export async function startFloor(remote, httpClient) {
  const { address: socketPath, stop } = await forked("floor.js", scratch(), remote.url, httpClient);
  return { api: jsonOver(new Pool("http://localhost", { socketPath })), stop };
}

function deploymentAt(url, folder) {
  const api = jsonOver(new Pool(url, { headersTimeout: 0 }), { authorization: `Bearer ${TOKEN}` });
  const admin = jsonOver(
    new Pool("http://localhost", { socketPath: join(folder, "data/restate/stepwell/admin.sock") }),
    {
      accept: "application/json",
    },
  );
  async function outputOf(workflow, inputs = {}) {
    let run = await api(`/v1/workflows/${workflow}/runs?wait=60s`, { inputs });
    while (!run.finished_at) run = await api(`/v1/runs/${run.id}?wait=60s`);
    if (run.status !== "completed") throw new Error(`a run of ${workflow} is ${run.status}: ${run.error}`);
    return run.output;
  }
  const count = async (table) => (await admin("/query", { query: `SELECT count(*) AS n FROM ${table}` })).rows[0].n;
  return { api, outputOf, count };
}

export async function startStepwell(config) {
  const folder = scratch();
  const principals = [{ id: "bench", role: "operator", token: TOKEN }];
  writeFileSync(join(folder, "stepwell.json"), JSON.stringify({ principals, ...config }));
  const log = join(folder, "serve.log");
  const child = spawn(process.execPath, [BIN, "serve", "--port", "0", "--data-dir", "data"], {
    cwd: folder,
    stdio: ["ignore", "pipe", openSync(log, "a")],
  });
  const stop = stopperOf(child);
  for await (const line of createInterface({ input: child.stdout })) {
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? [];
    if (url) return { ...deploymentAt(url, folder), stop, pid: child.pid };
  }
  throw new Error(`stepwell serve ended before it was ready: ${readFileSync(log, "utf8")}`);
}
