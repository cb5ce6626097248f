/**
 * Which row of a CSV file is its header. Lines above it are dropped as a title only on evidence, since the
 * same lines may be a header whose rows all hold the separator. Where both readings stand, neither is taken.
 */

export interface Row {
  cells: string[];
  line: number;
  /** A blank row stands above it. */
  apart: boolean;
}

/** If there is a `rival`, that earlier row may be the header just as well. */
export type Header = { index: number; rival?: number };

export const FIRST_ROW: Header = { index: 0 };
const MAX_TITLE_ROWS = 10;

export const isBlank = (cell = ""): boolean => !cell.trim();

/** A number, an amount, a date or a boolean, in any spelling that has no words. */
const isValue = (cell: string): boolean =>
  /^\s*(true|false)\s*$/i.test(cell) || (/\d/.test(cell) && !/\p{L}/u.test(cell.replace(/(?<=\d)[TZ]/g, "")));

/** The row holds only names, and under one of them there are only values. */
function namesValues({ cells }: Row, below: Row[]): boolean {
  const holdsValues = (name: string, column: number): boolean => {
    const filled = below.map((row) => row.cells[column] ?? "").filter((cell) => !isBlank(cell));
    return !isBlank(name) && filled.length > 0 && filled.every(isValue);
  };
  return !cells.some(isValue) && cells.some(holdsValues);
}

/** Under rows of one cell each, the first row with several. */
function underLoneCells(rows: Row[], index: number): Header {
  const [header, ...below] = rows.slice(index) as [Row, ...Row[]];
  const width = header.cells.length;
  const fitting = below.filter(({ cells }) => cells.length === width);
  const misfits = below.length - fitting.length;
  // A spreadsheet fills a title's row with empty cells. So does a header that leaves its second column unnamed.
  const isPadded = rows[0]?.cells.length === width;
  const isTitle = namesValues(header, fitting) || (isPadded && (header.apart || width > 2));
  const mayBeTitle = isPadded ? !header.cells.some(isValue) : fitting.length + 1 >= index;
  if (isTitle && index <= MAX_TITLE_ROWS && misfits <= fitting.length) return { index };
  return (isTitle || mayBeTitle) && 2 * misfits <= fitting.length ? { index, rival: 0 } : FIRST_ROW;
}

/** Words in a single column; in several, a gap among the names or a space after the separator. */
const isProse = ({ cells }: Row): boolean =>
  cells.length === 1 ? /\S\s+\S/.test(cells[0] ?? "") : cells.some((cell) => /^(\s|$)/.test(cell));

/** A title can be as wide as its table. One sign of that is common in clean files, and two are not. */
function underWideTitle([first, second, ...below]: Row[]): Header {
  if (!first || !second || !below.length || second.cells.some(isValue)) return FIRST_ROW;
  const signs = [
    second.apart && !below.some(({ apart }) => apart),
    isProse(first) && !isProse(second),
    namesValues(second, below),
  ];
  return signs.filter(Boolean).length > 1 ? { index: 1, rival: 0 } : FIRST_ROW;
}

function underTitle(rows: Row[]): Header {
  const index = rows.findIndex(({ cells }) => cells.filter((cell) => !isBlank(cell)).length > 1);
  // A header may leave its first column unnamed, but a title starts at the left.
  return index > 0 && !isBlank(rows[0]?.cells[0]) ? underLoneCells(rows, index) : underWideTitle(rows);
}

/** As exports write them: `# Exported: 2027-01-31`. A column may well be named `#` or `# of items`. */
const isNote = ({ cells: [first = ""] }: Row): boolean => /^#[^:]+: /.test(first);

export function findHeader(rows: Row[]): Header {
  const notes = Math.max(
    0,
    rows.findIndex((row) => !isNote(row)),
  );
  const { index, rival } = underTitle(rows.slice(notes));
  return { index: notes + index, rival: rival === undefined ? undefined : notes + rival };
}
