/** CSV as spreadsheets save it: a header row, then one object for each row. */
import { parse } from "csv-parse/sync";
import type { Json, JsonObject } from "../../values/json.ts";
import { MAX_CSV_CELLS, MAX_CSV_COLUMNS, MAX_CSV_LINES } from "../../values/limits.ts";
import { shorten } from "../../values/text.ts";
import { withoutStacks } from "../../values/work.ts";
import { FIRST_ROW, findHeader, type Header, isBlank, type Row } from "./csv-header.ts";

/** The first wins a tie: commas are common inside cells, and tabs are not. */
const SEPARATORS = ["\t", ";", ","];
/** No text holds it, so each line is one cell. */
const NO_SEPARATOR = "\0";
const ROWS_SAMPLED = 50;
/** The library makes an error for each row that is not as wide as its first, which is slow. */
const MAX_UNEVEN_ROWS = 20_000;
const TITLE_HINT = "; if that line is a title, set header_line";

type Reading = { fromLine?: number; count?: number; ltrim?: boolean };

function readRows(text: string, delimiter: string, { fromLine = 1, count, ltrim }: Reading): Row[] {
  const rows: Row[] = [];
  let line = fromLine;
  let apart = false;
  let skipped = 0;
  let firstUneven: number | undefined;
  parse(text, {
    delimiter,
    from_line: fromLine,
    to: count,
    ltrim,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    on_record(cells: string[], { lines, empty_lines: empty, invalid_field_length: uneven }) {
      line += empty - skipped;
      apart ||= empty > skipped;
      skipped = empty;
      if (uneven) firstUneven ??= line;
      if (uneven > MAX_UNEVEN_ROWS)
        throw new Error(`over ${MAX_UNEVEN_ROWS} rows are not as wide as the header, from line ${firstUneven} on`);
      if (cells.length > MAX_CSV_COLUMNS)
        throw new Error(`line ${line} is over the limit of ${MAX_CSV_COLUMNS} columns`);
      const row = { cells, line, apart };
      line = lines + 1;
      apart = cells.every((cell) => isBlank(cell));
      if (apart) return null;
      rows.push(row);
      return cells;
    },
  });
  return rows;
}

const headerOf = (rows: Row[], headerLine: number | undefined): Header => (headerLine ? FIRST_ROW : findHeader(rows));

/** The separator that gives the header several columns and most rows the same number, with the least taken as a title. */
function findSeparator(text: string, headerLine: number | undefined): string {
  const scored = SEPARATORS.map((separator) => {
    let rows: Row[];
    try {
      rows = readRows(text, separator, { fromLine: headerLine, count: ROWS_SAMPLED });
    } catch {
      // A broken quote must be reported, not hidden by reading the file as one column.
      return { separator, agreement: text.includes(separator) ? Number.MIN_VALUE : 0, index: 0, width: 0 };
    }
    const { index } = headerOf(rows, headerLine);
    const table = rows.slice(index);
    const width = table[0]?.cells.length ?? 0;
    const agreeing = table.filter(({ cells }) => cells.length === width).length;
    return { separator, agreement: width > 1 ? agreeing / table.length : 0, index, width };
  });
  const [best] = scored.sort((a, b) => b.agreement - a.agreement || a.index - b.index || b.width - a.width);
  if (best?.agreement) return best.separator;
  return headerLine ? NO_SEPARATOR : ",";
}

function typed(cell: string): Json {
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase() === "true";
  const number = Number(cell);
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER && String(number) === cell ? number : cell;
}

function columnsOf(header: Row, rows: Row[]): [name: string, index: number][] {
  const names = new Set<string>();
  return header.cells.flatMap((cell, index): [string, number][] => {
    const name = cell.trim();
    if (!name && rows.every(({ cells }) => isBlank(cells[index]))) return [];
    if (names.has(name)) {
      const fault = name ? `names two columns "${name}"` : `leaves several columns unnamed${TITLE_HINT}`;
      throw new Error(`the header on line ${header.line} ${fault}`);
    }
    names.add(name);
    return [[name, index]];
  });
}

function ambiguity(first: Row, other: Row, separator: string): Error {
  const quoted = ({ line, cells }: Row): string =>
    `line ${line} (${JSON.stringify(shorten(cells.join(separator), 60))})`;
  const reading =
    first.cells.length < other.cells.length ? `, over one column whose cells hold ${JSON.stringify(separator)}` : "";
  return new Error(
    `the header is ambiguous: it may be ${quoted(first)}${reading}, or ${quoted(other)}, under a title; ` +
      `set header_line to ${first.line} or ${other.line}`,
  );
}

/** A model puts its table in a Markdown fence. The lines stay, blank, to keep the line numbers. */
function withoutFence(text: string): string {
  const body = text.trimEnd();
  return body.startsWith("```") && body.endsWith("\n```") ? body.slice(body.search(/[\r\n]/), -3) : text;
}

/** Someone who types a space after each of the header's separators does not mean it as part of a cell. */
const isSpaced = (header: Row | undefined): boolean =>
  header !== undefined && header.cells.length > 1 && header.cells.slice(1).every((cell) => /^ +\S/.test(cell));

/** Before any row is made. Separators are counted wherever they stand, in quotes too. */
function checkSize(text: string): void {
  let [lines, cells] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === "\n" || (character === "\r" && text[at + 1] !== "\n")) lines++;
    else if (character === "," || character === ";" || character === "\t") cells++;
  }
  if (lines > MAX_CSV_LINES) throw new Error(`it is over the limit of ${MAX_CSV_LINES} lines`);
  if (cells > MAX_CSV_CELLS) throw new Error(`it is over the limit of ${MAX_CSV_CELLS} cells`);
}

/** With `headerLine`, the lines above it are dropped and nothing is guessed about a title. */
export function parseCsv(written: string, headerLine?: number): JsonObject[] {
  checkSize(written);
  return withoutStacks(() => readTable(written, headerLine));
}

function readTable(written: string, headerLine: number | undefined): JsonObject[] {
  const text = withoutFence(written);
  // Excel names the separator on a line of its own. A blank line takes its place, to keep the line numbers.
  const declared = /^sep=(.)(?=[\r\n])/i.exec(text);
  const table = text.slice(declared?.[0].length ?? 0);
  const separator = declared?.[1] ?? findSeparator(table, headerLine);
  const sample = readRows(table, separator, { fromLine: headerLine, count: ROWS_SAMPLED });
  const { index, rival } = headerOf(sample, headerLine);
  const [header, ...rows] = readRows(table, separator, {
    fromLine: sample[index]?.line ?? headerLine,
    ltrim: separator !== "\t" && isSpaced(sample[index]),
  });
  if (!header && headerLine && table.trim())
    throw new Error(`header_line is ${headerLine}, but the text ends before it`);
  if (!header) return [];
  if (rival !== undefined) throw ambiguity(sample[rival] as Row, header, separator);
  const width = header.cells.length;
  const columns = columnsOf(header, rows);
  return rows.map(({ cells, line }, index) => {
    if (cells.length !== width) {
      const fault = `has ${cells.length} cells, but the header on line ${header.line} has ${width}`;
      throw new Error(`row ${index + 1} (line ${line}) ${fault}${index ? "" : TITLE_HINT}`);
    }
    return Object.fromEntries(columns.map(([name, column]) => [name, typed(cells[column] ?? "")]));
  });
}
