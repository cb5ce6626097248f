import { type Document, isCollection } from "yaml";
import { z } from "zod";
import { type Json, parseJson, tryParseJson } from "../../values/json.ts";
import { inMib, MAX_DOCUMENT_BYTES } from "../../values/limits.ts";
import { messageOf, withoutBom } from "../../values/text.ts";
import { parseYaml, yamlToJson } from "../../values/yaml.ts";
import { defineKind, done, fail } from "../kind.ts";
import { parseCsv } from "./csv.ts";

/** YAML takes far more time and memory than JSON, so it has the limit of a workflow's document. */
function documentOf(text: string): Document.Parsed {
  if (Buffer.byteLength(text) > MAX_DOCUMENT_BYTES)
    throw new Error(`it is over the limit of ${inMib(MAX_DOCUMENT_BYTES)} for YAML; if it is not YAML, set format`);
  return parseYaml(text);
}

function readYaml(text: string): Json {
  const document = documentOf(text);
  if (document.errors[0]) throw document.errors[0];
  return yamlToJson(document);
}

const readLines = (text: string): string[] => text.split(/\r\n|\n|\r/).filter((line) => line.trim());

/** Nearly any text is a YAML scalar, so only a list or a map counts as YAML here. */
function readAny(text: string): Json {
  const asJson = tryParseJson(text);
  if (asJson !== undefined) return asJson;
  const document = documentOf(text);
  return !document.errors.length && isCollection(document.contents) ? yamlToJson(document) : readLines(text);
}

const READERS = { json: parseJson, yaml: readYaml, lines: readLines, auto: readAny };

export const parse = defineKind({
  name: "parse",
  group: "data",
  summary: "Reads JSON, YAML, CSV or lines from a text",
  output: "the value; for CSV, a list of rows",
  fields: {
    text: z.string(),
    format: z.enum(["auto", "json", "yaml", "csv", "lines"]).default("auto"),
    header_line: z.int().min(1).optional().describe("The line of a CSV text that holds its header, from 1"),
  },
  begin({ text, format, header_line: headerLine }) {
    if (headerLine && format !== "csv") return fail("header_line needs format: csv");
    try {
      return done(format === "csv" ? parseCsv(withoutBom(text), headerLine) : READERS[format](withoutBom(text)));
    } catch (error) {
      return fail(`the text cannot be read as ${format}: ${messageOf(error)}`);
    }
  },
});
