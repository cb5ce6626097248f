/** CSV as spreadsheets save it: a header row, then one object for each row. */
import { parse } from "csv-parse/sync";
import type { Json, JsonObject } from "../../values/json.ts";

type Row = { cells: string[]; line: number };

/** The first wins a tie: commas are common inside cells, and tabs are not. */
const SEPARATORS = ["\t", ";", ","];
const ROWS_SAMPLED = 50;

function readRows(text: string, delimiter: string, to?: number): Row[] {
  const rows: Row[] = [];
  parse(text, {
    delimiter,
    to,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    skip_records_with_empty_values: true,
    on_record(cells: string[], { lines }) {
      rows.push({ cells, line: lines });
      return cells;
    },
  });
  return rows;
}

const filled = ({ cells }: Row): number => cells.filter((cell) => cell.trim()).length;

/**
 * Where the header is. A row with one cell above it is a title, but only if the rows below agree on
 * a greater width: otherwise it is the header of a single column.
 */
function headerIndex(rows: Row[]): number {
  const first = rows.findIndex((row) => filled(row) > 1);
  const header = rows[first];
  // A header may leave its first column unnamed, but a title starts at the left.
  if (first <= 0 || !header || !rows[0]?.cells[0]?.trim()) return 0;
  const below = rows.slice(first + 1, first + ROWS_SAMPLED);
  const namesColumns = header.cells.every((cell) => typeof typed(cell) === "string");
  return namesColumns && below.length && below.every(({ cells }) => cells.length === header.cells.length) ? first : 0;
}

/** The separator that gives the header several columns and most rows the same number. */
function findSeparator(text: string): string {
  const scored = SEPARATORS.map((separator) => {
    let rows: Row[];
    try {
      rows = readRows(text, separator, ROWS_SAMPLED);
    } catch {
      // A broken quote must be reported, not hidden by reading the file as one column.
      return { separator, agreement: text.includes(separator) ? Number.MIN_VALUE : 0, width: 0 };
    }
    const table = rows.slice(headerIndex(rows));
    const width = table[0]?.cells.length ?? 0;
    const agreeing = table.filter(({ cells }) => cells.length === width).length;
    return { separator, agreement: width > 1 ? agreeing / table.length : 0, width };
  });
  const [best] = scored.sort((a, b) => b.agreement - a.agreement || b.width - a.width);
  return best?.agreement ? best.separator : ",";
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
    if (!name && rows.every(({ cells }) => !cells[index]?.trim())) return [];
    if (names.has(name)) {
      const fault = name ? `names two columns "${name}"` : "leaves several columns unnamed; is it a title?";
      throw new Error(`the header on line ${header.line} ${fault}`);
    }
    names.add(name);
    return [[name, index]];
  });
}

export function parseCsv(text: string): JsonObject[] {
  // Excel names the separator on a line of its own. A blank line takes its place, to keep the line numbers.
  const declared = /^sep=(.)(?=[\r\n])/i.exec(text);
  const table = text.slice(declared?.[0].length ?? 0);
  const all = readRows(table, declared?.[1] ?? findSeparator(table));
  const [header, ...rows] = all.slice(headerIndex(all));
  if (!header) return [];
  const width = header.cells.length;
  const columns = columnsOf(header, rows);
  return rows.map(({ cells, line }, index) => {
    if (cells.length !== width) {
      throw new Error(
        `row ${index + 1} (line ${line}) has ${cells.length} cells, but the header on line ${header.line} has ${width}`,
      );
    }
    return Object.fromEntries(columns.map(([name, column]) => [name, typed(cells[column] ?? "")]));
  });
}
