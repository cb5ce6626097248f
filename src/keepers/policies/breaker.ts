/** A circuit breaker. It has state only while the last call that it heard of has failed. */
import type { Passage } from "../../protocol/policies.ts";
import { defineObject } from "../keeper.ts";
import { expire, forget, keepUntil } from "./expiry.ts";

const CIRCUIT = "circuit";
/** Failures that nothing has followed for this long are forgotten, as those of a deleted workflow must be. */
const MEMORY_MS = 35 * 24 * 3_600_000;

/** It is open from the moment that it has `openUntil` until a probe succeeds. */
type Circuit = { failures: number; openUntil?: number; probe?: { by: string; until: number } };

export const breaker = defineObject(
  "Breaker",
  {
    async admit(ctx, { by, leaseMs }): Promise<Passage> {
      const circuit = await ctx.get<Circuit>(CIRCUIT);
      if (circuit?.openUntil === undefined) return { type: "closed" };
      const now = await ctx.once(({ now }) => now);
      const { openUntil, probe } = circuit;
      const until = probe && probe.by !== by ? probe.until : openUntil;
      if (now < until) return { type: "open", until };
      ctx.set(CIRCUIT, { ...circuit, probe: { by, until: now + leaseMs } });
      return { type: "probe" };
    },
    async report(ctx, { by, ok, failures: limit, cooldownMs }) {
      const circuit = await ctx.get<Circuit>(CIRCUIT);
      const isOpen = circuit?.openUntil !== undefined;
      // A call that was sent before it opened says nothing of how things are now.
      if (isOpen && circuit.probe?.by !== by) return null;
      if (ok) {
        if (circuit) await forget(ctx);
        return null;
      }
      const now = await ctx.once(({ now }) => now);
      const failures = (circuit?.failures ?? 0) + 1;
      ctx.set(CIRCUIT, { failures, openUntil: isOpen || failures >= limit ? now + cooldownMs : undefined });
      await keepUntil(ctx, "Breaker", now + cooldownMs + MEMORY_MS);
      return null;
    },
    async withdraw(ctx, { by }) {
      const circuit = await ctx.get<Circuit>(CIRCUIT);
      if (circuit?.probe?.by === by) ctx.set(CIRCUIT, { ...circuit, probe: undefined });
      return null;
    },
    expire,
  },
  { small: true },
);
