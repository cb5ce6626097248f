import { expect, test } from "vitest";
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
