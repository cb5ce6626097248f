/** `a2a.bearer` and `a2a.principals` become entries of `principals`. */
import { z } from "zod";
import { secretText } from "../../expressions/fields.ts";
import type { Report } from "../../language/report.ts";
import { type Json, type JsonObject, type Path, valueAt } from "../../values/json.ts";
import { check, refused } from "../../values/shapes.ts";
import { principal } from "../schema.ts";

const certificate = refused("is not supported: Stepwell verifies no client certificate; use match.bearer_ref");

const rule = principal.omit({ token: true }).extend({
  id: principal.shape.id.optional(),
  match: z
    .strictObject({
      bearer_ref: secretText.optional(),
      san: certificate,
      sub: certificate,
      any: refused("is not supported: every caller needs a token; use match.bearer_ref"),
    })
    .refine(({ bearer_ref }) => bearer_ref, "it needs bearer_ref"),
});

/** Gives the entries as they would be written under `principals`. */
export function principalsOf(given: JsonObject, report: Report): JsonObject[] {
  const entries: JsonObject[] = [];
  const ids = new Set([given.principals].flat().map((entry) => valueAt(entry, ["id"])));

  function add(path: Path, entry: JsonObject): void {
    if (ids.has(entry.id)) report.error(path, `principal "${entry.id}" is defined twice`);
    else entries.push(entry);
    ids.add(entry.id);
  }

  function read<Schema extends z.ZodType>(schema: Schema, path: Path): z.output<Schema> | undefined {
    const { value, findings } = check(schema, valueAt(given, path) ?? undefined, "the configuration", path, given);
    report.add(findings);
    return value;
  }

  const bearer = ["a2a", "bearer"];
  if (read(secretText.optional(), bearer))
    add(bearer, { id: "operator", role: "operator", token: valueAt(given, bearer) as string });

  for (const [index, written] of read(z.array(z.unknown()).optional(), ["a2a", "principals"])?.entries() ?? []) {
    const path = ["a2a", "principals", index];
    if (valueAt(written as Json, ["role"]) === "anonymous") {
      report.warn(path, `${path.join(".")} has no effect: a caller who is no principal is always refused`);
      continue;
    }
    const { match, ...entry } = read(rule, path) ?? {};
    if (!match) continue;
    // Runs belong to an id, so one that is made up must not change when the rules are put in another order.
    const id = "id" in entry ? entry.id : match.bearer_ref?.find((part) => typeof part !== "string")?.name;
    if (id === undefined) report.error(path, `the configuration requires field "${path.join(".")}.id"`);
    else add(path, { ...entry, id, token: valueAt(given, [...path, "match", "bearer_ref"]) as string });
  }
  return entries;
}
