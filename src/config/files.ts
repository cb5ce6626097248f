import { existsSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { globSync } from "tinyglobby";
import { Source } from "../language/source.ts";
import { readText, UnreadableError } from "./reading.ts";

export const USUAL_FILES = ["stepwell.yaml", "stepwell.yml", "stepwell.json"];
const TEST_FILES = "**/*.test.{yaml,yml,json}";

export const isTestFile = (file: string): boolean => /\.test\.(ya?ml|json)$/i.test(file);

export const readSource = (file: string): Source => new Source(file, readText(file));

/** Where a path that is written in `file` leads. */
export const besideFile = (file: string, path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));

/** In this folder and in each above it, the nearest first. */
export function configurationsAround(folder: string): string[] {
  const own = USUAL_FILES.map((name) => relative("", join(folder, name))).find(existsSync);
  const above = dirname(folder) === folder ? [] : configurationsAround(dirname(folder));
  return own ? [own, ...above] : above;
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
    const ignore = [TEST_FILES, "**/node_modules/**"];
    const names = globSync(patterns, { cwd: directory, ignore, caseSensitiveMatch: false, expandDirectories: false });
    const files = names.sort().map((file) => join(directory, file));
    return order === "name" ? files : files.sort((a, b) => statSync(a).mtimeMs - statSync(b).mtimeMs);
  } catch (error) {
    throw new UnreadableError(directory, error);
  }
}

/** At any depth. */
export function testsIn(directory: string): string[] {
  const names = globSync(TEST_FILES, { cwd: directory, ignore: "**/node_modules/**", caseSensitiveMatch: false });
  return names.sort().map((file) => join(directory, file));
}
