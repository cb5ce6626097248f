import { hash } from "node:crypto";
import { distance } from "fastest-levenshtein";

export const messageOf = (error: unknown): string =>
  typeof error === "object" && error !== null && "message" in error ? String(error.message) : String(error);

export const shorten = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export const withoutBom = (text: string): string => text.replace(/^\uFEFF/, "");

export const sha256 = (text: string): string => hash("sha256", text);

/** Two neighbours typed in the wrong order are one slip, though they take two edits. */
function slipsBetween(word: string, other: string): number {
  const at = word.split("").findIndex((letter, index) => letter !== other[index]);
  const swapped = word.slice(0, at) + word.charAt(at + 1) + word.charAt(at) + word.slice(at + 2);
  return at >= 0 && swapped === other ? 1 : distance(word, other);
}

/** `; did you mean "x"?` if one of the candidates is a near miss, else nothing. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  if (word.length > 100) return "";
  let best: string | undefined;
  let least = Math.min(word.length, word.length <= 3 ? 2 : 3);
  for (const candidate of candidates) {
    const edits = slipsBetween(word.toLowerCase(), candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best === undefined ? "" : `; did you mean "${best}"?`;
}
