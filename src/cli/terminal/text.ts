/** Text for people. Whatever comes from a run, a file or a server goes through `printable` or `asJson`. */
import { stripVTControlCharacters, styleText } from "node:util";

/** What a terminal obeys and does not show: control characters, and the marks that reorder a line. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string =>
  character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** On one line. */
export const printable = (text: string): string => text.replaceAll("\t", " ").replace(UNSAFE, escaped);

/** Later lines are indented, so none of them can pass for a line of ours. */
export const printableLines = (text: string, indent = "  "): string =>
  text.split(/\r?\n/).map(printable).join(`\n${indent}`);

/** It parses to the same value. */
export const asJson = (value: unknown, indent = 2): string =>
  JSON.stringify(value, null, indent).replace(UNSAFE, (character) =>
    character === "\n" ? character : escaped(character),
  );

export type Tone = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
export type Style = (tone: Tone, text: string) => string;

export const styleFor = (stream: NodeJS.WriteStream): Style =>
  stream.isTTY && stream.hasColors()
    ? (tone, text) => styleText(tone, text, { validateStream: false })
    : (_, text) => text;

/** The first number formatted loads the locale data, so a small one is not. */
export const counted = (count: number, noun: string): string =>
  `${count < 1000 ? count : count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Rounded to two units at most. */
export function formatSpan(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const inUnits = (smallMs: number, per: number, large: string, small: string): string => {
    const count = Math.round(ms / smallMs);
    return `${Math.floor(count / per)}${large}${count % per ? ` ${count % per}${small}` : ""}`;
  };
  if (ms < 3_600_000) return inUnits(1000, 60, "m", "s");
  return ms < 86_400_000 ? inUnits(60_000, 60, "h", "m") : inUnits(3_600_000, 24, "d", "h");
}

export const timeTaken = (from: string | null, to: string | null): string =>
  from === null ? "" : formatSpan((to === null ? Date.now() : Date.parse(to)) - Date.parse(from));

/** Columns of cells that are already printable. */
export function table(rows: string[][]): string {
  const widthOf = (cell = ""): number => stripVTControlCharacters(cell).length;
  const widths = rows[0]?.map((_, column) => rows.reduce((most, row) => Math.max(most, widthOf(row[column])), 0)) ?? [];
  const padded = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(padded).join("  ").trimEnd()).join("\n");
}
