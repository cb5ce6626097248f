/** A workflow's document under its hash. It stays when the workflow is changed or deleted, for the runs pinned to it. */
import type * as restate from "@restatedev/restate-sdk";
import { FORMAT } from "../src/protocol/format.ts";
import type { Json } from "../src/values/json.ts";
import { defineObject, exclusive, type Host, shared } from "./handlers.ts";

const KEY = "definition";

export const definitionService = (host: Host): restate.VirtualObjectDefinition<string, unknown> =>
  defineObject(host, "Definition", {
    put: exclusive(async (ctx, document) => {
      ctx.set(KEY, { format: FORMAT, document });
      return null;
    }),
    get: shared(async (ctx) => (await ctx.get<{ document: Json }>(KEY))?.document ?? null),
  });
