/** What happens when a workflow is armed. It runs in the catalog's handlers, with the catalog's state. */
import type * as restate from "@restatedev/restate-sdk";
import { ulid } from "ulid";
import { prepareStart } from "../src/language/starts.ts";
import type { CatalogEntry } from "../src/protocol/catalog.ts";
import type { RunSettings, StartRequest } from "../src/protocol/runs.ts";
import { messageOf } from "../src/values/text.ts";
import { type Host, Peers } from "./handlers.ts";

export async function arm(
  ctx: restate.ObjectContext,
  host: Host,
  { name, hash }: CatalogEntry,
  settings: RunSettings,
): Promise<void> {
  const definition = await host.store.definition(hash);
  for (const start of definition.starts.filter(({ kind }) => kind.name === "once")) {
    const firedKey = `once/${name}/${start.id}`;
    if (start.literals.policy === "ensure" && (await ctx.get(firedKey))) continue;
    const request = await ctx.run("fire", async (): Promise<StartRequest | null> => {
      const now = Date.now();
      const payload = { fired_at: new Date(now).toISOString() };
      try {
        const prepared = await prepareStart(definition, { start, payload, instance: settings.instance, now });
        return { id: ulid(), hash, start: start.id, payload, ...prepared, principal: null, settings };
      } catch (error) {
        ctx.console.error(`start "${start.id}" of workflow "${name}" made no run: ${messageOf(error)}`);
        return null;
      }
    });
    if (!request) continue;
    ctx.set(firedKey, true);
    new Peers(ctx, host).send("Run", request.id, "start", request);
  }
}
