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
  for (const [index, { text, isValue }] of pieces.entries()) {
    // A value that opens the URL is its base, and is taken whole.
    const placed = isValue && url.includes("://");
    if (placed && renamesHost(url, text, pieces[index + 1]))
      throw new Error(`"${shorten(text, 80)}" would change the URL's host; a path must start with /`);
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

/** In `https://api.test{{ path }}`, a value such as `.other.test` would send the call and its secrets elsewhere. */
function renamesHost(url: string, value: string, next?: Piece): boolean {
  const endsHost = IN_HOST.test(url) && !/[/.:@-]$/.test(url) && (!next || next.isValue || /^[/?#]/.test(next.text));
  return endsHost && /^[^/]/.test(value) && /[.:]/.test(url.slice(url.indexOf("://") + 3) + value);
}

function encodeAfter(url: string, value: string): string {
  if (/[?#]/.test(url)) return encodeURIComponent(value);
  const opensPath = value.startsWith("/") && !/[/.:@-]$/.test(url);
  if (!IN_HOST.test(url) || opensPath) return value.split("/").map(encodeURIComponent).join("/");
  if (/^[\p{L}\p{N}_.:[\]-]*$/u.test(value)) return value;
  throw new Error(`"${shorten(value, 80)}" cannot be part of the URL's host`);
}
