/**
 * This process's calls. Everything here runs inside `ctx.run`, so its choices are journaled.
 *
 * A slice makes a call itself only if that step has been quick here. If the call is slow after all, or its
 * reply is large, it is detached: it goes on in this process, and an `Effect` adopts it.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { Attempt } from "../src/outbound/attempt.ts";
import { perform } from "../src/outbound/perform.ts";
import type { CallRequest, CallResult } from "../src/protocol/calls.ts";
import { inMib, MIB } from "../src/values/limits.ts";
import { Gatherer } from "./gathering.ts";
import type { Host } from "./handlers.ts";
import { Usher } from "./usher.ts";

const QUICK_MS = 100;
/** Well above `QUICK_MS`, or a busy process would move its calls to the path that makes it busier. */
const NO_LONGER_QUICK_MS = 600;
const DETACH_AFTER_MS = 1000;
const MAX_QUICK_BYTES = MIB;
/** Restate retries a message of 32 MiB for ever, and escapes can make JSON larger than its text. */
const MAX_MESSAGE_BYTES = 24 * MIB;
const ADOPTION_MS = 1000;
const DRAIN_POLL_MS = 20;
const KEEP_UNADOPTED_MS = 3_600_000;

export type Measured = { result: CallResult; bytes: number };
export type QuickOutcome = { at: number } & (({ type: "answered" } & Measured) | { type: "slow" | "detached" });

type Flying = { answer: Promise<Measured>; attempt: Attempt };

const keyOf = ({ run, ticket }: Pick<CallRequest, "run" | "ticket">): string => `${run} ${ticket}`;
const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

const TOO_LARGE: Measured = {
  result: {
    type: "error",
    error: `as JSON, the reply is over the limit of ${inMib(MAX_MESSAGE_BYTES)}`,
    final: true,
  },
  bytes: 0,
};

export class Caller {
  readonly gatherer: Gatherer = new Gatherer(this);
  readonly usher: Usher;
  readonly #quickSites = new LRUCache<string, true>({ max: 10_000 });
  readonly #flying = new Map<string, Flying>();
  #isDraining = false;

  constructor(private readonly host: Host) {
    this.usher = new Usher(host.restate);
  }

  /** A burst has a marker of its own, so it may make a call that is to be sent at most once. */
  async tryQuick(request: CallRequest, inBurst = false): Promise<QuickOutcome> {
    const { path = inBurst || this.#quickSites.has(request.site) ? "quick" : "effect" } = this.host.forced ?? {};
    const isSlow = path === "effect" || request.slow || (request.atMostOnce && !inBurst) || this.#isDraining;
    if (isSlow && !this.holds(request)) return { type: "slow", at: Date.now() };

    const flying = this.#launch(request);
    let timer: NodeJS.Timeout | undefined;
    const measured = await new Promise<Measured | undefined>((resolve, reject) => {
      timer = setTimeout(() => resolve(undefined), DETACH_AFTER_MS);
      flying.answer.then(resolve, reject);
    });
    clearTimeout(timer);
    if (measured && measured.bytes <= MAX_QUICK_BYTES) {
      this.#flying.delete(keyOf(request));
      return { type: "answered", result: measured.result, bytes: measured.bytes, at: Date.now() };
    }
    this.#quickSites.delete(request.site);
    void this.#mind(request, flying);
    return { type: "detached", at: Date.now() };
  }

  holds(request: CallRequest): boolean {
    return this.#flying.has(keyOf(request));
  }

  /** Makes the call, or adopts it if this process has it under way. */
  async complete(request: CallRequest, signal: AbortSignal): Promise<CallResult> {
    const { answer, attempt } = this.#launch(request);
    this.#flying.delete(keyOf(request));
    if (signal.aborted) attempt.abort();
    signal.addEventListener("abort", () => attempt.abort());
    return (await answer).result;
  }

  /** Stops a call that no `Effect` has adopted. */
  abort(run: string, ticket: string): void {
    this.#flying.get(keyOf({ run, ticket }))?.attempt.abort();
    this.#flying.delete(keyOf({ run, ticket }));
  }

  /** Makes no more quick calls, and waits until each one under way is answered, adopted or delivered. */
  async drain(forMs: number): Promise<void> {
    this.#isDraining = true;
    this.usher.close();
    for (const giveUpAt = Date.now() + forMs; this.#flying.size && Date.now() < giveUpAt; ) await sleep(DRAIN_POLL_MS);
  }

  #launch(request: CallRequest): Flying {
    const key = keyOf(request);
    const known = this.#flying.get(key);
    if (known) return known;
    const attempt = new Attempt();
    const flying = { attempt, answer: this.#measure(request, attempt) };
    this.#flying.set(key, flying);
    return flying;
  }

  async #measure(request: CallRequest, attempt: Attempt): Promise<Measured> {
    const { telemetry, outbound } = this.host;
    const startedAt = performance.now();
    const result = await telemetry.observeCall(request, () => perform(request, outbound(), attempt));
    const tookMs = performance.now() - startedAt;
    const bytes = sizeOf(result);
    if (tookMs > NO_LONGER_QUICK_MS || bytes > MAX_QUICK_BYTES) this.#quickSites.delete(request.site);
    else if (tookMs < QUICK_MS && result.type === "reply") this.#quickSites.set(request.site, true);
    return bytes > MAX_MESSAGE_BYTES ? TOO_LARGE : { result, bytes };
  }

  /** Among replicas, the effect may land on another process. Then the reply goes to the run from here. */
  async #mind(request: CallRequest, flying: Flying): Promise<void> {
    const { run, ticket } = request;
    const { restate, replicated } = this.host;
    const isUnadopted = (): boolean => this.#flying.get(keyOf(request)) === flying;
    const { result } = await flying.answer;
    for (const giveUpAt = Date.now() + KEEP_UNADOPTED_MS; isUnadopted() && Date.now() < giveUpAt; ) {
      await sleep(ADOPTION_MS, undefined, { ref: false });
      if (!replicated || !isUnadopted()) continue;
      const sending = restate.send("Run", run, "event", { type: "result", ticket, result, bypassed: true });
      if (
        await sending.then(
          () => true,
          () => false,
        )
      )
        break;
    }
    if (isUnadopted()) this.#flying.delete(keyOf(request));
  }
}
