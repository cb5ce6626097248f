import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseCsv } from "../../src/kinds/data/csv.ts";
import { failureOf, outputOf } from "../support/virtual.ts";

const step = { kind: "parse", format: "csv", text: "{{ inputs.text }}" };
const ROW = { name: "Ada", due: 4 };

test.each([
  ["commas", "name,due\nAda,4", [ROW]],
  ["a BOM and CRLF", "\uFEFFname,due\r\nAda,4\r\n", [ROW]],
  ["a BOM before a quote", '\uFEFF"name","due"\r\n"Ada","4"\r\n', [ROW]],
  ["bare CRs", "name,due\rAda,4\r", [ROW]],
  ["mixed line ends", "name,due\r\nAda,4\nAda,4\r\n", [ROW, ROW]],
  ["tabs", "name\tdue\nLee, J\t4\n", [{ name: "Lee, J", due: 4 }]],
  [
    "semicolons and decimal commas",
    "name;due\nAda;4,50\nBo;1,25",
    [
      { name: "Ada", due: "4,50" },
      { name: "Bo", due: "1,25" },
    ],
  ],
  ["semicolons and a comma in the header", "name;due, net\nAda;4,5", [{ name: "Ada", "due, net": "4,5" }]],
  ["Excel's separator line", "sep=;\r\nname;due\r\nAda;4\r\n", [ROW]],
  ["blank rows of every sort", "\nname,due\n\n,\n  \nAda,4\n , \n\n", [ROW]],
  ["a title above the header", "Dues for May,\n,\nname,due\nAda,4\n", [ROW]],
  ["notes above the header", "# Exported: May 1, 2027\n# Source: bank\nname\nAda", [{ name: "Ada" }]],
  ["a column named #", "#,# of days\n1,4", [{ "#": 1, "# of days": 4 }]],
  ["a Markdown fence", "```csv\r\nname,due\r\nAda,4\r\n```\r\n", [ROW]],
  ["a space after each separator", 'due, name\n4, Ada\n4, "Lee, J"', [ROW, { name: "Lee, J", due: 4 }]],
  ["empty columns at the right", "name,due,,\nAda,4,,\n", [ROW]],
  ["spaces around the header's names", " name , due\nAda,4", [ROW]],
  [
    "an unnamed index column",
    ",name\n0,Ada\n1,Bo",
    [
      { "": 0, name: "Ada" },
      { "": 1, name: "Bo" },
    ],
  ],
  [
    "an unnamed index column beside texts",
    ",name\na,Ada\nb,Bo",
    [
      { "": "a", name: "Ada" },
      { "": "b", name: "Bo" },
    ],
  ],
  ["quotes, separators and breaks in a cell", 'name,due\n"A ""B"",\r\nC",4', [{ name: 'A "B",\r\nC', due: 4 }]],
  ["an inch mark", 'name,due\n24" screen,4', [{ name: '24" screen', due: 4 }]],
  ["an empty cell", "name,due\nAda,", [{ name: "Ada", due: "" }]],
  ["one column", "name\nAda Lee\nBo", [{ name: "Ada Lee" }, { name: "Bo" }]],
  ["a header alone", "name,due\n", []],
  ["nothing", "", []],
])("a file with %s is read", async (_, text, rows) => expect(await outputOf(step, { text })).toEqual(rows));

test("a cell becomes a number or a boolean only if that loses nothing", async () => {
  const kept = ["007", "1.50", "1e3", "+1", "0x1F", "-0", " 4", "NaN", "Infinity", "null", "12345678901234567890"];
  const text = ["k,v", ...[...kept, "0", "-2.5", "true", "FALSE"].map((cell) => `k,${cell}`)].join("\n");
  const rows = (await outputOf(step, { text })) as { v: unknown }[];
  expect(rows.map(({ v }) => v)).toEqual([...kept, 0, -2.5, true, false]);
});

test.each([
  ["a short row", "a,b\n1,2\n\n3\n", "row 2 (line 4) has 1 cells"],
  ["a long row", "a;b\n1;2;3\n", "row 1 (line 2) has 3 cells"],
  ["a repeated column", "a,a\n1,2", 'two columns "a"'],
  ["a quote that never closes", 'a,b\n1,"2\n3,4', "Quote Not Closed"],
])("%s fails the step, and is named", async (_, text, cause) =>
  expect(await failureOf(step, { text })).toContain(cause),
);

describe("a title is dropped only on evidence", () => {
  const TEXTS = { name: "Ada", city: "Rome" };
  const column = (name, ...cells) => cells.map((cell) => ({ [name]: cell }));

  test.each([
    ["names over numbers", "Dues\nname;due\nAda;4", [ROW]],
    ["names over dates", "Dues\nname\ton\nAda\t1.5.2027", [{ name: "Ada", on: "1.5.2027" }]],
    ["several lines, one with another separator", "Dues, May\nby Bo\n\nname;due\nAda;4", [ROW]],
    ["a spreadsheet's empty cells and row", "Staff,\n,\nname,city\nAda,Rome", [TEXTS]],
    ["a spreadsheet's empty cells over years", "Sales;;\nname;2026;2027\nAda;1;2", [{ name: "Ada", 2026: 1, 2027: 2 }]],
  ])("%s show a title", (_, text, rows) => expect(parseCsv(text)).toEqual(rows));

  test.each([
    ["quoted separators", 'name\n"Lee, Ann"\n"Kim, Bo"', column("name", "Lee, Ann", "Kim, Bo")],
    ["a separator in some rows", "tags\na;b\nc\nd;e", column("tags", "a;b", "c", "d;e")],
    ["a separator in the last rows", "tags\na\nb\nc;d\ne;f", column("tags", "a", "b", "c;d", "e;f")],
    ["a blank row under it", "name\n\nAda\nBo", column("name", "Ada", "Bo")],
    ["a word among numbers", "due\nnone\n4\n5", column("due", "none", 4, 5)],
    ["another separator in every row", "name,due\nA;B,4\nC;D,4", ["A;B", "C;D"].map((name) => ({ name, due: 4 }))],
    ["an unnamed column of numbers", "name,\nAda,4\nAda,4", Array(2).fill({ name: "Ada", "": 4 })],
  ])("a header stays, with %s", (_, text, rows) => expect(parseCsv(text)).toEqual(rows));

  test.each([
    ["one column with a comma in each row", "name\nLee, Ann\nKim, Bo", 2, column("name", "Lee, Ann", "Kim, Bo")],
    ["one column with a semicolon in each row", "tags\na;b\nc;d", 2, column("tags", "a;b", "c;d")],
    ["one column with tabs and a blank row", "tags\n\na\tb\nc\td", 3, column("tags", "a\tb", "c\td")],
    ["one column of decimal commas", "due\n4,50\n1,25", 2, column("due", "4,50", "1,25")],
    ["one column with a plain first row", "tags\na\nb;c\nd;e", 3, column("tags", "a", "b;c", "d;e")],
    ["an unnamed column of texts", "name,\nAda,late\nAda,late", 2, Array(2).fill({ name: "Ada", "": "late" })],
  ])("%s is ambiguous, and header_line: 1 keeps its header", (_, text, other, rows) => {
    expect(() => parseCsv(text)).toThrow(new RegExp(`ambiguous.*set header_line to 1 or ${other}$`));
    expect(parseCsv(text, 1)).toEqual(rows);
  });

  test.each([
    ["over texts", "Staff\nname;city\nAda;Rome", 2, [TEXTS]],
    ["over years", "Sales\nname;2026\nAda;1", 2, [{ name: "Ada", 2026: 1 }]],
    ["over a header alone", "Dues\nname;due", 2, []],
    ["as wide as its table", "Dues, May\nname,due\nAda,4", 2, [ROW]],
    ["as wide as its table of texts", "Staff, May\r\n\r\nname,city\r\nAda,Rome", 3, [TEXTS]],
    ["over one column", "Our staff\n\nname\nAda", 3, column("name", "Ada")],
  ])("a title %s is ambiguous, and header_line passes it", (_, text, line, rows) => {
    expect(() => parseCsv(text)).toThrow(`set header_line to 1 or ${line}`);
    expect(parseCsv(text, line)).toEqual(rows);
  });

  test("a wrong row under a title is named, not read as one column", () =>
    expect(() => parseCsv("Dues\nname;due\nAda;4\nBo")).toThrow("row 2 (line 4) has 1 cells"));

  test("a column of like cells never loses its header, whatever separators they hold", () => {
    const parts = fc.constantFrom(["a", "Lee", "b c"], ["1", "25", "007"]).map((like) => fc.constantFrom(...like));
    const cells = fc
      .tuple(fc.array(parts, { minLength: 1, maxLength: 3 }), fc.constantFrom(",", ", ", ";", "\t"))
      .chain(([like, separator]) =>
        fc.array(
          fc.tuple(...like).map((row) => row.join(separator)),
          { minLength: 1 },
        ),
      );
    const keepsHeader = (rows, gap) => {
      const text = `head${gap}${rows.join("\n")}`;
      const clean = parseCsv(`head\n${rows.map((cell) => `"${cell}"`).join("\n")}`);
      expect(clean).toHaveLength(rows.length);
      expect(parseCsv(text, 1)).toEqual(clean);
      if (/[,;\t]/.test(text)) expect(() => parseCsv(text)).toThrow("header_line");
      else expect(parseCsv(text)).toEqual(clean);
    };
    fc.assert(fc.property(cells, fc.constantFrom("\n", "\n\n"), keepsHeader), { seed: 1, numRuns: 200 });
  });

  test("the step names both readings, and takes header_line for CSV alone", async () => {
    const text = "tags\na;b\nc;d";
    const readings = 'line 1 ("tags"), over one column whose cells hold ";", or line 2 ("a;b"), under a title';
    expect(await failureOf(step, { text })).toContain(readings);
    expect(await outputOf({ ...step, header_line: 2 }, { text })).toEqual([{ a: "c", b: "d" }]);
    expect(await failureOf({ ...step, header_line: 9 }, { text })).toContain("the text ends before it");
    expect(await failureOf({ ...step, format: "lines", header_line: 1 }, { text })).toContain("needs format: csv");
  });
});
