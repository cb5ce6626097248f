/**
 * The ways in which a server may write a secret back. Encoders disagree on which characters to escape
 * and in which letter case, so each character is matched in any of its spellings.
 */
import { LRUCache } from "lru-cache";

/** A shorter piece of base64 or hex could turn up by chance. */
const MIN_ENCODED_LENGTH = 6;
/** A pattern for a much longer text does not compile. */
const MAX_PATTERN_CHARACTERS = 1000;

const SHORT_ESCAPES: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t", '"': '"', "'": "'", "/": "/" };
const ENTITIES: Record<string, string> = { "<": "lt", ">": "gt", "&": "amp", '"': "quot", "'": "apos" };

const inHex = (number: number, digits: number): string => number.toString(16).padStart(digits, "0");
const anyCase = (hex: string): string => hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);

/** Each of these UTF-16 units as a JSON escape, perhaps escaped once more, or as itself. */
const unitsPattern = (units: number[]): string =>
  units.map((unit) => `(?:\\\\{1,2}u${anyCase(inHex(unit, 4))}|\\u${inHex(unit, 4)})`).join("");

/** Longer spellings come first, so that a match leaves no tail of one behind. */
function characterPattern(character: string): string {
  const bytes = [...Buffer.from(character)];
  const point = character.codePointAt(0) ?? 0;
  const spellings = [
    bytes.map((byte) => `%(?:25)?${anyCase(inHex(byte, 2))}`).join(""),
    `&#(?:0{0,3}${point}|[xX]0{0,3}${anyCase(inHex(point, 1))});`,
    ENTITIES[character] && `&${ENTITIES[character]};`,
    SHORT_ESCAPES[character] && `\\\\{1,3}${SHORT_ESCAPES[character]}`,
    character === " " && "\\+|%2[bB]",
    // A header is read a byte at a time.
    bytes.length > 1 && unitsPattern(bytes),
    unitsPattern(character.split("").map((unit) => unit.charCodeAt(0))),
  ];
  return `(?:${spellings.filter(Boolean).join("|")})`;
}

/** A run of backslashes is doubled as a whole. Matched one by one, it would backtrack without end. */
const backslashesPattern = ({ length }: string): string =>
  `(?:\\\\{${4 * length}}|\\\\{${2 * length}}|${characterPattern("\\")}{${length}})`;

function escapedForms(secret: string): RegExp[] {
  const characters = [...secret];
  const pieces = Math.ceil(characters.length / MAX_PATTERN_CHARACTERS);
  return Array.from({ length: pieces }, (_, index) => {
    const piece = characters.slice((index * characters.length) / pieces, ((index + 1) * characters.length) / pieces);
    const pattern = piece
      .join("")
      .replace(/\\+|[^a-zA-Z0-9]/gu, (part) => (part[0] === "\\" ? backslashesPattern : characterPattern)(part));
    return new RegExp(pattern, "g");
  });
}

/** The characters of base64 that depend on the secret alone, wherever in a longer text it stands. */
const base64Forms = (bytes: Buffer): string[] =>
  (["base64", "base64url"] as const).flatMap((encoding) => [
    bytes.toString(encoding),
    ...[0, 1, 2].map((shift) =>
      Buffer.concat([Buffer.alloc(shift), bytes])
        .toString(encoding)
        .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
    ),
  ]);

function spell(secret: string): (string | RegExp)[] {
  const bytes = Buffer.from(secret);
  const hex = bytes.toString("hex");
  const encoded = [...new Set([hex, hex.toUpperCase(), ...base64Forms(bytes)])]
    .filter(({ length }) => length >= MIN_ENCODED_LENGTH)
    .sort((a, b) => b.length - a.length);
  // The `+`, `/` and `=` of base64 are escaped in their turn, in a URL or in JSON.
  return [
    ...encoded.flatMap<string | RegExp>((form) => (/[+/=]/.test(form) ? escapedForms(form) : form)),
    ...escapedForms(secret),
  ];
}

const known = new LRUCache<string, (string | RegExp)[]>({ max: 256, memoMethod: spell });

/** To be replaced in this order. */
export const spellingsOf = (secret: string): (string | RegExp)[] => known.memo(secret);
