/** A configuration's keys as its schema is to see them: with placeholders filled, and agentd's keys translated. */
import { substituteVars } from "../language/config-vars.ts";
import { type Problem, Report } from "../language/report.ts";
import type { Source } from "../language/source.ts";
import { isObject, type Json, type JsonObject, mapValues, type Path } from "../values/json.ts";
import { translateAgentd } from "./agentd/translation.ts";

/** `$${` stays, since the text is read as a template next, and there it is the escape too. */
const VARIABLE = /(?<!\$)\$\{([A-Z_][A-Z\d_]*)(?::-([^}]*))?\}/g;
/** Here `${…}` belongs to another reader: JSONata or a model. */
const LITERAL = /^(workflows|subagents|skills|agent\.instruction)$/;

/** Gives a copy, in which two aliases of one YAML anchor are no longer one value. */
function expand(value: Json, path: Path, report: Report): Json {
  if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index], report));
  if (isObject(value)) {
    const isLiteral = (key: string): boolean => LITERAL.test([...path, key].join("."));
    return mapValues(value, (child, key) => (isLiteral(key) ? child : expand(child, [...path, key], report)));
  }
  if (typeof value !== "string") return value;
  return value.replace(VARIABLE, (written, name, fallback) => {
    const found = process.env[name] || (fallback ?? process.env[name]);
    if (found === undefined) report.error(path, `${path.join(".")}: the environment variable ${name} is not set`);
    return found ?? written;
  });
}

export function givenIn({ value }: Source): { given: JsonObject; problems: Problem[] } {
  // A key with nothing under it, as when its entries are commented out, is as good as absent.
  const written = Object.entries(isObject(value) ? value : {}).filter(([, value]) => value !== null);
  const report = new Report({});
  const expanded = expand(Object.fromEntries(written), [], report) as JsonObject;
  const { workflows: _, vars = {}, ...settings } = expanded;
  const { document } = substituteVars(settings, new Report(isObject(vars) ? { vars } : {}, report.problems));
  const given = { ...expanded, ...document };
  translateAgentd(given, report);
  return { given, problems: report.problems };
}
