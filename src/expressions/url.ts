import { shorten } from "../values/text.ts";

export interface Piece {
  text: string;
  /** It came from the run's data, not from the document. */
  isValue: boolean;
}

const ANY_BASE = "http://base/";
const IN_HOST = /^[^/?#]*:\/\/[^/?#]*$/;
const DOT_SEGMENT = /\/(?:\.|%2e){1,2}(?=\/|$)/gi;
const dotSegments = (url: string): number => url.split(/[?#]/, 1)[0]?.match(DOT_SEGMENT)?.length ?? 0;

/** Joins a URL so that no value can change more of it than the place where it stands. */
export function joinUrl(pieces: Piece[]): string {
  let url = "";
  let withoutValues = "";
  for (const { text, isValue } of pieces) {
    // A value that opens the URL is its base, and is taken whole.
    const placed = isValue && url.includes("://");
    url += placed ? encodeAfter(url, text) : text;
    withoutValues += placed ? "x" : text;
  }
  if (dotSegments(url) > dotSegments(withoutValues)) {
    throw new Error(`a value puts a "." or ".." segment in the URL's path: ${shorten(url, 200)}`);
  }
  return url;
}

/** For a URL that is relative to a base. */
export const joinPath = (pieces: Piece[]): string =>
  joinUrl([{ text: ANY_BASE, isValue: false }, ...pieces]).slice(ANY_BASE.length);

function encodeAfter(url: string, value: string): string {
  if (/[?#]/.test(url)) return encodeURIComponent(value);
  const opensPath = value.startsWith("/") && !/[/.:@-]$/.test(url);
  if (!IN_HOST.test(url) || opensPath) return value.split("/").map(encodeURIComponent).join("/");
  if (/^[\p{L}\p{N}_.:[\]-]*$/u.test(value)) return value;
  throw new Error(`"${shorten(value, 80)}" cannot be part of the URL's host`);
}
