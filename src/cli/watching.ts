/** Watches what a configuration was read from. An event here is only a reason to look: `Reader.change` decides. */
import { existsSync } from "node:fs";
import { dirname, sep } from "node:path";
import { type FSWatcher, watch } from "chokidar";
import type { Reader } from "../config/reader.ts";

export interface Listener {
  /** After a `renaming`, a watch may be left on a file or a folder that has been replaced. */
  onEvent(renaming: boolean): void;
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
  watcher.on("raw", (event) => event === "rename" && listener.onEvent(true));
  watcher.on("error", listener.onError);
  await new Promise<void>((ready) => watcher.once("ready", ready));
  return watcher;
}
