/** Gives a YAML text a new value. The lines that the change does not reach stay as they were written. */
import { diff3Merge } from "node-diff3";
import { type Document, type ToStringOptions, visit } from "yaml";
import type { Json } from "../../../../values/json.ts";
import { parseYaml, yamlToJson } from "../../../../values/yaml.ts";
import { reconcile } from "./reconcile.ts";

/** Comparing lines takes quadratic time at worst. A longer text keeps its comments, but not its spacing. */
const MAX_MERGED_LINES = 6000;

const styleOf = (text: string): ToStringOptions => ({
  lineWidth: 0,
  indent: /^steps:.*\n(?:\s*#.*\n|\s*\n)*( +)\S/m.exec(text)?.[1]?.length ?? 2,
  indentSeq: !/^( *)[\w-]+:\n\1- /m.test(text),
  flowCollectionPadding: /: \{ \w/.test(text),
});

function print(document: Document, style: ToStringOptions): string {
  visit(document, {
    Scalar(_, scalar) {
      // As a block it would need an indentation indicator, which the library gets right only for an indent of 2.
      if (typeof scalar.value === "string" && /^\s/.test(scalar.value)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString(style);
}

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);
const squeezed = (line: string): string => line.replace(/(?<=\S) +/g, "").toLowerCase();

/** Carries the change from `printed` to `changed` over to `written`, of which `printed` is the library's spelling. */
function carryOver(written: string[], printed: string[], changed: string[]): string[] {
  return diff3Merge(written, printed, changed).flatMap(({ ok, conflict }) => {
    if (!conflict) return ok ?? [];
    const { a, o, b } = conflict;
    const spellings = new Map(a.map((line) => [squeezed(line), line]));
    const respelled = (line: string): string | string[] => spellings.get(squeezed(line)) ?? (line.trim() ? line : []);
    return b.flatMap((line) => (o.includes(line) ? respelled(line) : line));
  });
}

export function rewrite(text: string, value: Json): string {
  const style = styleOf(text);
  const document = parseYaml(text);
  const printed = print(document, style);
  reconcile(document, yamlToJson(document), value);
  const changed = print(document, style);
  if (changed === printed) return text;
  const lines = linesOf(text);
  if (printed === text || lines.length > MAX_MERGED_LINES) return changed;
  const merged = carryOver(lines, linesOf(printed), linesOf(changed)).join("");
  // Lines of two spellings may not fit together, as when a file's indentation is uneven.
  const proof = parseYaml(merged);
  return !proof.errors.length && print(proof, style) === print(parseYaml(changed), style) ? merged : changed;
}
