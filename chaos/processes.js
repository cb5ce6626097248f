/** A process that can be killed and started again, and a balancer in front of several. All on loopback. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";

export const HOST = "127.0.0.1";

/** Below the ports that the system gives to outgoing connections, so none takes a dead process's place. */
let nextPort = 20_000 + (process.pid % 200) * 50;

export async function freePort() {
  for (;;) {
    const port = nextPort++;
    const probe = createServer().listen(port, HOST);
    if (await once(probe, "listening").catch(() => false)) return once(probe.close(), "close").then(() => port);
  }
}

export class Member {
  #child;
  #isEnding = false;

  /** `onLine` hears what it prints, which also goes to the file `log`. */
  constructor({ tier, name, command, env, log, onLine, isReady }) {
    Object.assign(this, { tier, name, command, env, log, onLine, isReady });
    process.on("exit", () => this.#child?.kill("SIGKILL"));
  }

  start() {
    const [file, ...args] = this.command;
    this.#isEnding = false;
    this.printed = "";
    this.#child = spawn(file, args, { env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.#child.on("exit", (code, signal) => {
      if (!this.#isEnding) throw new Error(`${this.name} ended by itself (${signal ?? code}); see ${this.log}`);
    });
    for (const input of [this.#child.stdout, this.#child.stderr])
      createInterface({ input }).on("line", (line) => {
        this.printed += line;
        appendFileSync(this.log, `${line}\n`);
        this.onLine?.(line);
      });
  }

  async end(signal) {
    this.#isEnding = true;
    appendFileSync(this.log, `--- ${signal} at ${new Date().toISOString()}\n`);
    if (this.#child.kill(signal)) await once(this.#child, "exit");
  }
}

/** Gives each connection to the next port that takes it, as a name that resolves to every replica does. */
export async function balance(ports) {
  if (ports.length === 1) return ports[0];
  let turn = 0;
  const server = createServer({ pauseOnConnect: true, noDelay: true }, async (client) => {
    client.on("error", () => {});
    const first = turn++;
    for (const index of ports.keys()) {
      const replica = connect({ port: ports[(first + index) % ports.length], host: HOST, noDelay: true });
      if (!(await once(replica, "connect").catch(() => false))) continue;
      if (client.destroyed) return replica.destroy();
      replica.on("error", () => client.destroy());
      client.on("close", () => replica.destroy());
      return client.pipe(replica).pipe(client);
    }
    client.destroy();
  });
  await once(server.listen(await freePort(), HOST), "listening");
  return server.address().port;
}
