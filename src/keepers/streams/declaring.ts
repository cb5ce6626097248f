import type { Catalog } from "../../protocol/catalog.ts";
import { letter } from "../../protocol/letters.ts";
import { fingerprint } from "../../values/json.ts";
import type { SharedContext } from "../keeper.ts";

type Streams = Catalog["streams"];

/** Tells each stream whose retention a configuration changes, so that an append need not ask the catalog. */
export async function redeclare(ctx: SharedContext, before: Streams = {}, after: Streams = {}): Promise<void> {
  const [old, current] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  await ctx.callAll(
    [...new Set([...old.keys(), ...current.keys()])].flatMap((name) => {
      const retention = current.get(name) ?? null;
      const isSame = fingerprint(retention) === fingerprint(old.get(name) ?? null);
      return isSame ? [] : letter("Stream", name, "declare", retention);
    }),
  );
}
