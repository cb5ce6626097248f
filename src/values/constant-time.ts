import { timingSafeEqual } from "node:crypto";
import { sha256 } from "./text.ts";

/** By their hashes, so the time that it takes tells neither their contents nor their lengths. */
export const areEqual = (one: string, other: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(one)), Buffer.from(sha256(other)));
