/** The real restate-server as a child process, reachable only through sockets in the data folder. */
import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { DataFolder } from "./data-folder.ts";
import { identityKeyOf } from "./identity.ts";

const IDENTITY_FILE = "identity.pem";
const NODE_NAME = "stepwell";
const STOP_WITHIN_MS = 5000;
const RESTART_AFTER_MS = 500;
/** A server that dies this soon after each of so many starts will not get better. */
const HOPELESS = { withinMs: 5000, starts: 10 };

/**
 * Node cannot kill a child after its own SIGKILL. So the shell that becomes the server first forks a
 * watcher, which reads a pipe from Node. A line dismisses it; if the pipe just closes, Node is dead:
 * it kills the server, and removes the folders in the first two arguments once the server has let go of them.
 */
const SUPERVISED =
  '(read -r _ <&3 || { kill -9 $$; sleep 0.2; rm -rf "$1" "$2"; }) >/dev/null 2>&1 & shift 2; exec "$@" 3<&-';

const { resolve } = createRequire(import.meta.url);

export function serverBinary(): string {
  const name = `@restatedev/restate-server-${process.platform}-${process.arch}`;
  try {
    return join(dirname(resolve(`${name}/package.json`)), "bin", "restate-server");
  } catch {
    throw new Error(`the package ${name} is not installed; install optional dependencies, or set restate.url`);
  }
}

const newIdentity = (): string =>
  generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();

export class EmbeddedRestate {
  readonly ingress: string;
  readonly admin: string;
  /** The server signs its requests with this key, so the services can refuse everyone else. */
  readonly identityKey: string;
  readonly #stopping = new AbortController();
  #child?: ChildProcess;
  #running?: Promise<void>;
  #lastWords = "";

  constructor(
    readonly folder: DataFolder,
    private readonly log: Logger,
  ) {
    this.ingress = this.#socket("ingress");
    this.admin = this.#socket("admin");
    this.identityKey = identityKeyOf(folder.keep(IDENTITY_FILE, newIdentity));
  }

  /** Starts the server once, and again whenever it dies. Returns after `stop`, and throws if the server cannot run. */
  keepRunning(): Promise<void> {
    this.#running ??= this.#supervise();
    return this.#running;
  }

  async #supervise(): Promise<void> {
    const { signal } = this.#stopping;
    for (let shortLives = 0; !signal.aborted; ) {
      const startedAt = Date.now();
      const [code, killedBy] = await once(this.#spawn(), "exit");
      if (signal.aborted) return;
      shortLives = Date.now() - startedAt < HOPELESS.withinMs ? shortLives + 1 : 0;
      if (shortLives >= HOPELESS.starts)
        throw new Error(`the embedded Restate server cannot start: ${this.#lastWords}`);
      this.log.warn(`the embedded Restate server ended (${killedBy ?? code}); starting it again`);
      await sleep(RESTART_AFTER_MS);
    }
  }

  /** Restate loses nothing to SIGKILL, so `abruptly` only costs the next start some recovery. */
  async stop(abruptly = false): Promise<void> {
    this.#stopping.abort();
    const child = this.#child;
    if (!child?.kill(abruptly ? "SIGKILL" : "SIGTERM")) return;
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_WITHIN_MS);
    await once(child, "exit");
    clearTimeout(timer);
  }

  #socket(name: string): string {
    return `unix:${join(this.folder.shortPath, "restate", NODE_NAME, `${name}.sock`)}`;
  }

  #spawn(): ChildProcess {
    const { shortPath, path, disposables } = this.folder;
    const [first = "", second = ""] = disposables;
    // The rest of the environment holds secrets that are none of Restate's business.
    const inherited = Object.entries(process.env).filter(([name]) =>
      /^(RESTATE_|RUST_|(PATH|HOME|TMPDIR)$)/.test(name),
    );
    const env = {
      RESTATE_LISTEN_MODE: "unix",
      // Fewer partitions write in larger batches, and more scan for a listing sooner. A folder keeps those it began with.
      RESTATE_DEFAULT_NUM_PARTITIONS: "2",
      ...Object.fromEntries(inherited),
      RESTATE_NODE_NAME: NODE_NAME,
      RESTATE_ADVERTISED_ADDRESS: this.#socket("fabric"),
      RESTATE_WORKER__INVOKER__REQUEST_IDENTITY_PRIVATE_KEY_PEM_FILE: join(path, IDENTITY_FILE),
    };
    const command = [
      serverBinary(),
      "--config-file",
      resolve("#restate.toml"),
      "--no-logo",
      "--base-dir",
      join(shortPath, "restate"),
    ];
    // In a group of its own, so that Ctrl-C lets the services drain before the server stops.
    const child = spawn("/bin/sh", ["-c", SUPERVISED, "restate", first, second, ...command], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    });
    const watcher = (child.stdio[3] as Writable).on("error", () => {});
    child.on("exit", () => watcher.end("\n"));
    for (const input of [child.stdout, child.stderr] as Readable[]) {
      createInterface({ input }).on("line", (line) => {
        if (line.trim()) this.#lastWords = line;
        this.log.debug({ from: "restate" }, line);
      });
    }
    this.#child = child;
    return child;
  }
}
