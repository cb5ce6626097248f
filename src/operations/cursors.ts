import { z } from "zod";
import type { Position } from "../restate/listings.ts";
import { Refusal } from "./refusal.ts";

export type Paging = { limit: number; cursor?: string };

const position = z.tuple([z.int().min(0), z.string()]);

/** The first `limit` of what was found, and if there is more, the cursor that follows them. */
export function pageOf<Item>(
  found: Item[],
  limit: number,
  positionAt: (item: Item) => Position,
): { shown: Item[]; next: string | null } {
  const last = found.length > limit && found[limit - 1];
  const next = last ? Buffer.from(JSON.stringify(positionAt(last))).toString("base64url") : null;
  return { shown: found.slice(0, limit), next };
}

export function positionOf(cursor: string | undefined): Position | undefined {
  if (!cursor) return undefined;
  try {
    return position.parse(JSON.parse(Buffer.from(cursor, "base64url").toString()));
  } catch {
    throw new Refusal("malformed", "the cursor is not one that this listing gave");
  }
}
