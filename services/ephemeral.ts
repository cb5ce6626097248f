/**
 * What a slice does for a run that is not durable.
 *
 * 1. A marker is journaled before a burst, and a replay does not write it again. So only the process that wrote
 *    it may make the burst's calls, and any other knows that they are lost.
 * 2. Between slices the run belongs to its process, and fails once that is gone. Replicas share their runs, so
 *    among them only a crash that catches a burst or a call fails one.
 */
import { randomUUID } from "node:crypto";
import * as restate from "@restatedev/restate-sdk";
import { LRUCache } from "lru-cache";
import type { Run } from "../src/engine/run.ts";
import { MIB } from "../src/values/limits.ts";
import type { Burst } from "./burst.ts";
import type { Host } from "./handlers.ts";
import type { Saved } from "./records.ts";

/** Restate never takes an entry of 32 MiB, so what comes of a burst may need several. */
const ENTRY_BYTES = 8 * MIB;
const PROCESS = randomUUID();

/** The bursts whose marker this process wrote. One is left here only if its slice moves to another replica. */
const marked = new LRUCache<string, { outcome?: Promise<Buffer> }>({ ttl: 3_600_000, ttlAutopurge: true });

/** Its last entry is never full, which is how a reader knows it. */
function encode(burst: Burst): Buffer {
  const bytes = Buffer.from(JSON.stringify(burst));
  return bytes.length % ENTRY_BYTES ? bytes : Buffer.concat([bytes, Buffer.from(" ")]);
}

export class Ephemeral {
  #bursts = 0;
  /** As journaled in this slice. */
  #process?: string | null;

  constructor(
    private readonly ctx: restate.ObjectContext,
    private readonly host: Host,
  ) {}

  /** Null if a crash has caught it. */
  async journal(burst: () => Promise<Burst>): Promise<Burst | null> {
    const key = `${this.ctx.request().id} ${this.#bursts++}`;
    this.#process = await this.ctx.run("marker", () => {
      marked.set(key, {});
      return this.#thisProcess();
    });
    const entries: Uint8Array[] = [];
    const nextEntry = async (): Promise<Uint8Array> => {
      const mark = marked.get(key);
      if (!mark) return new Uint8Array();
      mark.outcome ??= burst().then(encode);
      mark.outcome.catch(() => marked.delete(key));
      return (await mark.outcome).subarray(entries.length * ENTRY_BYTES, (entries.length + 1) * ENTRY_BYTES);
    };
    do entries.push(await this.ctx.run("burst", nextEntry, { serde: restate.serde.binary }));
    while (entries.at(-1)?.length === ENTRY_BYTES);
    marked.delete(key);
    return entries.at(-1)?.length ? JSON.parse(Buffer.concat(entries).toString()) : null;
  }

  async hasLostProcess({ process }: Saved): Promise<boolean> {
    return typeof process === "string" && process !== (await this.#readProcess());
  }

  /** One that has begun no step, or is paused, belongs to no process. */
  async noteProcess(run: Run, saved: Saved): Promise<void> {
    const { executions, pauses } = run.state;
    saved.process = executions && !pauses && !run.hasEnded ? await this.#readProcess() : undefined;
  }

  #thisProcess(): string | null {
    return this.host.replicated ? null : PROCESS;
  }

  async #readProcess(): Promise<string | null> {
    if (this.#process === undefined) this.#process = await this.ctx.run("process", () => this.#thisProcess());
    return this.#process;
  }
}
