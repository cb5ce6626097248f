/** Restate puts a delayed send off to the next whole second. An alarm comes a second early and sleeps, which is exact. */
import * as restate from "@restatedev/restate-sdk";
import type { Letter } from "../src/protocol/letters.ts";
import type { InputOf } from "../src/protocol/services.ts";
import { type Host, opening, Peers } from "./handlers.ts";

export const SEND_GRAIN_MS = 1000;

/** `now` must be journaled. */
export const postExactly = (peers: Peers, letter: Letter, at: number, now: number): restate.InvocationHandle =>
  at <= now
    ? peers.post(letter)
    : peers.send("Alarm", undefined, "ring", { letter, at }, at - now > SEND_GRAIN_MS ? at - SEND_GRAIN_MS : undefined);

export const alarmService = (host: Host): restate.ServiceDefinition<string, unknown> =>
  restate.service({
    name: `${host.restate.prefix}Alarm`,
    options: { ingressPrivate: true },
    handlers: {
      ring: opening(async (ctx: restate.Context, { letter, at }: InputOf<"Alarm", "ring">) => {
        await ctx.sleep(Math.max(0, at - Date.now()));
        new Peers(ctx, host).post(letter);
        return null;
      }),
    },
  });
