import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { Source } from "../language/source.ts";
import { inMib, MAX_DOCUMENT_BYTES } from "../values/limits.ts";
import { messageOf } from "../values/text.ts";

const REASONS = new Map([
  ["ENOENT", "there is no such file or folder"],
  ["EISDIR", "it is a folder"],
  ["EACCES", "permission is denied"],
]);

export class UnreadableError extends Error {
  constructor(path: string, cause: unknown) {
    super(`cannot read ${path}: ${REASONS.get((cause as NodeJS.ErrnoException).code ?? "") ?? messageOf(cause)}`);
  }
}

export function readSource(file: string): Source {
  try {
    if (statSync(file).size > MAX_DOCUMENT_BYTES) throw `it is over the limit of ${inMib(MAX_DOCUMENT_BYTES)}`;
    return new Source(file, new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    throw new UnreadableError(file, error);
  }
}

/** The documents in a folder, without workflow tests. `glob` separates patterns by commas. */
export function documentsIn(
  directory: string,
  glob = "*.yaml,*.yml,*.json",
  order: "name" | "date" = "name",
): string[] {
  try {
    if (!statSync(directory).isDirectory()) throw "it is not a folder";
    const patterns = glob.split(/,(?![^{]*\})/).map((pattern) => pattern.trim());
    const ignore = ["**/*.test.{yaml,yml,json}", "**/node_modules/**"];
    const names = globSync(patterns, { cwd: directory, ignore, caseSensitiveMatch: false, expandDirectories: false });
    const files = names.sort().map((file) => join(directory, file));
    return order === "name" ? files : files.sort((a, b) => statSync(a).mtimeMs - statSync(b).mtimeMs);
  } catch (error) {
    throw new UnreadableError(directory, error);
  }
}
