/** `{{ config.x }}` is replaced as a definition loads, so its hash covers the value. */
import { PathExpression } from "../expressions/path.ts";
import { asText, isObject, type Json, type JsonObject, mapValues, type Path } from "../values/json.ts";
import { leastBytes } from "../values/size.ts";
import { messageOf } from "../values/text.ts";
import { spendOnLoad } from "../values/work.ts";
import type { Report } from "./report.ts";

const PLACEHOLDER = /\{\{(\s*(?:config\.|\/config\/)[^{}]*)\}\}/g;

/** With no configuration at hand, the placeholders stay, and `unknown` lists where they are. */
export function substituteVars(document: JsonObject, report: Report): { document: JsonObject; unknown: Path[] } {
  const { vars } = report.policy;
  const unknown: Path[] = [];

  function read(inner = ""): Json {
    const value = new PathExpression(inner).evaluate({ names: { config: vars as JsonObject } });
    // A short placeholder may bring in a large value, any number of times.
    spendOnLoad(leastBytes(value) / (typeof value === "string" ? 4 : 1));
    return value;
  }

  function substitute(value: Json, path: Path): Json {
    if (Array.isArray(value)) return value.map((item, index) => substitute(item, [...path, index]));
    if (isObject(value)) return mapValues(value, (child, key) => substitute(child, [...path, key]));
    const [first] = typeof value === "string" ? value.matchAll(PLACEHOLDER) : [];
    if (typeof value !== "string" || !first) return value;
    try {
      if (vars)
        return first[0] === value ? read(first[1]) : value.replace(PLACEHOLDER, (_, inner) => asText(read(inner)));
    } catch (error) {
      report.error(path, `the configuration's vars do not define it: ${messageOf(error)}`);
    }
    unknown.push(path);
    return value;
  }

  return { document: substitute(document, []) as JsonObject, unknown };
}
