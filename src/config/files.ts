import { statSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { Source } from "../language/source.ts";
import { readText, UnreadableError } from "./reading.ts";

export const readSource = (file: string): Source => new Source(file, readText(file));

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
