import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { EVENT_NAMES } from "../../protocol/triggers.ts";
import { didYouMean, shorten } from "../../values/text.ts";
import { defineStart } from "./start.ts";

export const event = defineStart({
  name: "event",
  summary: "Starts a run when another workflow's run ends, a gate opens or is answered, or the server stops",
  output: ["event", "payload"],
  literals: { on: z.string().min(1).max(200), filter: condition.optional() },
  warn({ on }) {
    if (typeof on !== "string" || EVENT_NAMES.some((name) => name === on)) return [];
    const message = `the event "${shorten(on, 60)}" never fires (events: ${EVENT_NAMES.join(", ")})`;
    return [{ path: ["on"], message: message + didYouMean(on, EVENT_NAMES) }];
  },
  keeper: ({ on }) => ({ service: "Event", key: on }),
});
