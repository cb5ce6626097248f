import { z } from "zod";
import type { Position } from "../restate/listings.ts";
import { tryParseJson } from "../values/json.ts";
import { Refusal } from "./refusal.ts";

export type Paging = { limit: number; cursor?: string };

const position = z.tuple([z.int().min(0), z.string()]);

export const cursorAt = (at: Position): string => Buffer.from(JSON.stringify(at)).toString("base64url");

export function positionOf(cursor: string | undefined): Position | undefined {
  if (!cursor) return undefined;
  const { data } = position.safeParse(tryParseJson(Buffer.from(cursor, "base64url").toString()));
  if (!data) throw new Refusal("malformed", "the cursor is not one that this listing gave");
  return data;
}
