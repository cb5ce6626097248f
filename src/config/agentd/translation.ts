/** Puts an agentd configuration in Stepwell's terms. One that was written for Stepwell passes as it is. */
import type { z } from "zod";
import type { Report } from "../../language/report.ts";
import { positiveDuration } from "../../values/duration.ts";
import { isObject, type Json, type JsonObject, type Path, valueAt } from "../../values/json.ts";
import { check, oneLine } from "../../values/shapes.ts";
import { callTimeout, oauth2 } from "../fields.ts";
import { VERDICTS } from "./foreign-keys.ts";
import { principalsOf } from "./principals.ts";

/** The families of agentd's instruction documents, but for `interface`, which means the same here. */
const FOREIGN_CAPABILITIES: Json[] = ["material", "knowledge", "identity", "compute", "infra", "compose"];

/** The paths that match a dotted pattern. */
function* pathsOf(value: Json | undefined, [step, ...rest]: string[], path: Path = []): Generator<Path> {
  if (value === undefined) return;
  if (step === undefined) return yield path;
  const keys = step !== "*" ? [step] : typeof value === "object" ? Object.keys(value ?? {}) : [];
  for (const key of keys) yield* pathsOf(valueAt(value, [key]), rest, [...path, key]);
}

class Translation {
  constructor(
    readonly given: JsonObject,
    readonly report: Report,
  ) {}

  find = (pattern: string): Path[] => [...pathsOf(this.given, pattern.split("."))];

  /** A map that this leaves empty goes too, since Stepwell may not have its key either. */
  remove(path: Path): void {
    const outer = path.slice(0, -1);
    const holder = valueAt(this.given, outer);
    if (!isObject(holder)) return;
    delete holder[String(path.at(-1))];
    if (outer.length && !Object.keys(holder).length) this.remove(outer);
  }

  /** Takes a value out, once it is checked where it was written, so that a fault is shown there. */
  take(path: Path, schema: z.ZodType): Json | undefined {
    const value = valueAt(this.given, path) ?? undefined;
    const { findings } = check(schema.optional(), value, "the configuration", path, this.given);
    this.report.add(findings);
    this.remove(path);
    return findings ? undefined : value;
  }

  /** For a key that has another name here. `to` replaces as many keys at the end of its path as `up` says. */
  move(pattern: string, schema: z.ZodType, up: number, to: string[], change = (value: Json): Json => value): void {
    for (const from of this.find(pattern)) {
      const value = this.take(from, schema);
      const target = [...from.slice(0, -up), ...to];
      if (value === undefined) continue;
      if (valueAt(this.given, target) === undefined) this.#put(target, change(value));
      else this.report.error(from, `${from.join(".")} is the same setting as ${target.join(".")}; keep one`, true);
    }
  }

  #put(path: Path, value: Json): void {
    const outer = path.slice(0, -1);
    if (valueAt(this.given, outer) === undefined) this.#put(outer, {});
    const holder = valueAt(this.given, outer);
    if (isObject(holder)) holder[String(path.at(-1))] = value;
  }
}

function dropForeignKeys(translation: Translation): void {
  const { given, report } = translation;
  for (const { keys, severity, says, when } of VERDICTS) {
    for (const path of keys.flatMap(translation.find)) {
      const value = valueAt(given, path) ?? null;
      if (when && !when(value)) continue;
      if (value !== null) report.add([{ path, message: `${path.join(".")} ${says}`, atKey: true }], severity);
      translation.remove(path);
    }
  }
  const path = ["agent", "document_capabilities"];
  const capabilities = [valueAt(given, path) ?? []].flat();
  const foreign = capabilities.filter((one) => FOREIGN_CAPABILITIES.includes(one));
  if (!foreign.length) return;
  report.warn(path, `${path.join(".")} has no effect for ${foreign.join(", ")}: Stepwell reads no directives`);
  (given.agent as JsonObject).document_capabilities = capabilities.filter((one) => !foreign.includes(one));
}

function moveRenamedKeys(translation: Translation): void {
  const { given } = translation;
  for (const provider of ["intelligence", "intelligence.providers.*"])
    translation.move(`${provider}.token_file`, oneLine, 1, ["token"], (file) => `{{secret-file:${file}}}`);
  translation.move("store.retention.runs.ttl", positiveDuration, 4, ["retention", "runs"]);
  translation.move("mcp.servers.*.oauth", oauth2, 1, ["auth"], (client) => ({ kind: "oauth2", ...Object(client) }));
  const timeout = translation.take(["mcp", "default_timeout"], callTimeout);
  for (const server of [valueAt(given, ["mcp", "servers"])].flat())
    if (timeout !== undefined && isObject(server)) server.timeout ??= timeout;
}

/** It changes `given`. */
export function translateAgentd(given: JsonObject, report: Report): void {
  const translation = new Translation(given, report);
  dropForeignKeys(translation);
  moveRenamedKeys(translation);
  const principals = principalsOf(given, report);
  const own = given.principals ?? [];
  if (principals.length && Array.isArray(own)) given.principals = [...own, ...principals];
  for (const path of ["a2a.bearer", "a2a.principals", "a2a.push.enabled"].flatMap(translation.find))
    translation.remove(path);
}
