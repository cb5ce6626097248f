/** Watches what a configuration was read from. An event here is only a reason to look: `Reader.change` decides. */
import { existsSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { type FSWatcher, watch } from "chokidar";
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

/** It watches the folders above the files, since editors and deployments replace a file and do not write to it. */
export async function watchReadings({ files, folders }: Reader, listener: Listener): Promise<FSWatcher> {
  const paths = [...files, ...folders.map(({ path }) => path)];
  const named = new Set(paths.flatMap(withAncestors));
  // Files that come into a folder show as its renamings, so only the folders of a deep glob need watches of their own.
  const isSubfolder = (path: string): boolean =>
    folders.some(
      (folder) =>
        folder.isDeep &&
        path.startsWith(folder.path + sep) &&
        !/\/(\.|node_modules(\/|$))/.test(path.slice(folder.path.length)),
    );
  const watcher = watch([...new Set(paths.map(nearestFolderOf))], {
    ignoreInitial: true,
    ignored: (path, stats) => !named.has(path) && (!isSubfolder(path) || stats?.isFile() === true),
  });
  watcher.on("all", () => listener.onEvent(false));
  // Any name counts, since it may be a link on the way to one of the files.
  watcher.on("raw", (event, name, details) => {
    const path = join((details as { watchedPath?: string }).watchedPath ?? "", name ?? "");
    if (event === "rename") listener.onEvent(named.has(path) || isSubfolder(path));
  });
  watcher.on("error", listener.onError);
  await new Promise<void>((ready) => watcher.once("ready", ready));
  return watcher;
}
