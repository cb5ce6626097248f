/** The start that watches a resource. Its behaviour is in `keepers/mcp`. */
import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { isTemplated } from "../../expressions/placeholders.ts";
import { keyOfWatch } from "../../protocol/watches.ts";
import { MAX_DURATION_MS } from "../../values/limits.ts";
import { name } from "../../values/shapes.ts";
import { defineStart } from "../starts/start.ts";
import { checkServer } from "./declared.ts";
import { uri } from "./resource.ts";

const subscribing = z.object({
  server: name,
  uri: uri.refine((written) => !isTemplated(written), "it is watched before there is a run, so it cannot be templated"),
  debounce_ms: z.int().min(0).max(MAX_DURATION_MS).default(0),
  coalesce: z.boolean().default(false),
  filter: condition.optional(),
  window: z.strictObject({ samples: z.int().min(1).max(256) }).optional(),
});
export type Subscribing = z.output<typeof subscribing>;

export const subscribe = defineStart({
  name: "subscribe",
  summary: "Starts a run when a resource of an MCP server changes",
  output: ["server", "uri", "content", "window"],
  literals: subscribing.shape,
  localNames: () => ["content"],
  check: ({ server }, limits) => checkServer(server, limits),
  keeper: ({ server, uri }, own) => ({ service: "Subscriber", key: `${own}/${keyOfWatch({ server, uri })}` }),
});
