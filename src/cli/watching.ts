/** Watches what a configuration was read from. An event here is only a reason to look: `Reader.change` decides. */
import { existsSync, type FSWatcher, realpathSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import type { Reader } from "../config/reader.ts";

export interface Listener {
  /** If a watched file or folder may have been `replaced`, its watch may be left on the old one. */
  onEvent(replaced: boolean): void;
  onError(error: unknown): void;
}

const nearestFolderOf = (path: string): string =>
  existsSync(dirname(path)) ? dirname(path) : nearestFolderOf(dirname(path));

const withAncestors = (path: string): string[] =>
  path === dirname(path) ? [path] : [path, ...withAncestors(dirname(path))];

const subfoldersOf = (cwd: string): string[] =>
  globSync("**", { cwd, onlyDirectories: true, absolute: true, ignore: "**/node_modules/**" });

/**
 * It watches the folders above the files, since editors and deployments replace a file and do not write to it.
 * A write to another file there, such as the log, costs no more than its event.
 */
export function watchReadings({ files, folders }: Reader, listener: Listener): FSWatcher[] {
  const given = [...files, ...folders.map(({ path }) => path)];
  const paths = [...given, ...given.filter((path) => existsSync(path)).map((path) => realpathSync(path))];
  const named = new Set(paths.flatMap(withAncestors));
  const listed = folders.filter(({ path }) => existsSync(path));
  const deep = new Set(listed.flatMap(({ path, isDeep }) => (isDeep ? [path, ...subfoldersOf(path)] : [])));
  const watchers: FSWatcher[] = [];
  for (const folder of new Set([...paths.map(nearestFolderOf), ...listed.map(({ path }) => path), ...deep])) {
    try {
      const watcher = watch(folder, (event, name) => {
        const isNamed = named.has(join(folder, name ?? ""));
        // The renaming of any name counts, since it may be a link on the way to one of the files.
        if (event === "rename") listener.onEvent(isNamed || deep.has(folder));
        else if (isNamed) listener.onEvent(false);
      });
      watchers.push(watcher.on("error", listener.onError));
    } catch (error) {
      listener.onError(error);
    }
  }
  return watchers;
}
