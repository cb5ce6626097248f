/** The built `stepwell` command as a real process, through pipes or at a terminal. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { BIN, ENV, until } from "./stepwell.ts";

const cleanups = [];

/** Each test file hands this to `afterAll`: a hook here would hold only for the first file that loads this module. */
export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

/** A new folder with these files. What is not text or bytes is written as JSON. */
export function folderWith(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "stepwell-test-")));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
  for (const [name, content] of Object.entries(files)) {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content));
  }
  return folder;
}

export class Launched {
  stdout = "";
  stderr = "";
  readonly child;
  readonly ended: Promise<{ code: number | null; stdout: string; stderr: string }>;

  constructor(program, args, { cwd = undefined, env = {} } = {}) {
    this.child = spawn(program, args, { cwd, env: { ...ENV, STEPWELL_URL: "", STEPWELL_TOKEN: "", ...env } });
    this.child.stdin.on("error", () => {});
    for (const name of ["stdout", "stderr"]) {
      this.child[name].setEncoding("utf8").on("data", (text) => {
        this[name] += text;
      });
    }
    this.ended = once(this.child, "close").then(([code]) => ({ code, stdout: this.stdout, stderr: this.stderr }));
    cleanups.push(() => this.kill("SIGKILL"));
  }

  /** Waits until it has printed a match, and gives that. */
  prints = (pattern: RegExp) =>
    until(`${pattern}`, () => pattern.exec(this.stdout + this.stderr), 55_000).catch((error) => {
      throw new Error(`${error.message} in:\n${this.stdout}${this.stderr}`);
    });

  type = (keys: string) => this.child.stdin.write(keys);

  kill(signal) {
    this.child.kill(signal);
    return this.ended;
  }
}

export const launch = (args, options = {}) => new Launched(process.execPath, [BIN, ...args], options);

export function stepwell(args, { stdin = "", ...options } = {}) {
  const launched = launch(args, options);
  launched.child.stdin.end(stdin);
  return launched.ended;
}

/** Runs a line as if it were pasted into a shell. */
export const paste = (line, options = {}) => new Launched("sh", ["-c", line], options).ended;

/** `script` takes other flags elsewhere. */
export const hasTerminal = process.platform === "linux";

/** All that the terminal shows arrives as `stdout`. */
export function atTerminal(args, { cwd = undefined, env = {} } = {}) {
  const line = [process.execPath, BIN, ...args].map((word) => `'${word}'`).join(" ");
  const options = { cwd, env: { TERM: "xterm", NO_COLOR: "1", SHELL: "/bin/sh", ...env } };
  return new Launched("script", ["-qefc", `exec ${line}`, "/dev/null"], options);
}

/** The live processes whose command line has this text. */
export const processesNaming = (text: string) =>
  execFileSync("ps", ["-eww", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(text))
    .map((line) => {
      const [pid, parent, ...words] = line.trim().split(/\s+/);
      return { pid: Number(pid), parent: Number(parent), command: words.join(" ") };
    });

/** The Restate server that this very process has started. */
export const restateOf = ({ child }) =>
  until("a Restate server", () =>
    processesNaming("restate-server").find(({ parent, command }) => parent === child.pid && !command.includes("sh -c")),
  );
