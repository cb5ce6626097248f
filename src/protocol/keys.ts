/** Keys and ids that are made from a name, which may be any text. They are saved, so they must never change. */
import { sha256 } from "../values/text.ts";

export const keyOf = (text: string): string => sha256(text).slice(0, 32);

export const keyOfParts = (...parts: (string | null)[]): string => keyOf(JSON.stringify(parts));
