/** A server as a child process. The SDK's own transport would leave it running after this process is killed. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Readable } from "node:stream";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { messageOf } from "../../values/text.ts";
import { linesOf, parseMessage } from "./messages.ts";
import type { StdioRoute } from "./server.ts";

/**
 * The shell that becomes the server first forks a watcher, which reads a pipe from Node. When that closes, the
 * watcher ends the whole process group, since a server that `npx` or `uvx` starts is a grandchild.
 */
const SUPERVISED =
  '(trap "" TERM; read -r _ <&3; kill -TERM 0; sleep 1; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';
const KEPT_STDERR = 16_384;
/** The rest of the environment holds the deployment's secrets. */
const INHERITED = /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|LANG)$/;

export class ChildTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the server is gone. */
  ending?: string;
  /** The end of what it wrote there. The SDK knows a stdio transport by this and `pid`. */
  stderr = "";
  pid?: number;
  #child?: ChildProcess;

  constructor(private readonly route: StdioRoute) {}

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.route;
    if (!existsSync(cwd)) throw new Error(`there is no folder ${cwd}`);
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    const child = spawn("/bin/sh", ["-c", SUPERVISED, "sh", command, ...args], {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
      stdio: ["pipe", "pipe", "pipe", "pipe"],
      detached: true,
    });
    await once(child, "spawn");
    this.#child = child;
    this.pid = child.pid;
    for (const pipe of child.stdio) pipe?.on("error", () => {});
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      const all = this.stderr + text;
      // Whole lines only, since half a secret could not be masked.
      this.stderr = all.length > KEPT_STDERR ? all.slice(-KEPT_STDERR).replace(/^.*/, "") : all;
    });
    child.on("exit", (code, signal) => {
      this.ending ??= signal ? `its process was killed by ${signal}` : `its process exited with code ${code}`;
      void this.close();
    });
    child.on("close", () => this.onclose?.());
    this.#read(child.stdout as Readable).catch((error) => {
      this.ending ??= messageOf(error);
      return this.close();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    this.#child?.stdin?.end();
    this.#child?.stdio[3]?.destroy();
  }

  async #read(stdout: Readable): Promise<void> {
    for await (const line of linesOf(stdout)) {
      // Servers do print banners and logs there.
      const message = parseMessage(line);
      if (message) this.onmessage?.(message as JSONRPCMessage);
    }
  }
}
