import { appendFileSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { watchReadings } from "../../src/cli/watching.ts";
import { cleanUp, folderWith } from "../support/command.ts";

afterAll(cleanUp);

function watching(root, files, folders = []) {
  const events = [];
  const reader = {
    files: new Set(files.map((file) => join(root, file))),
    folders: folders.map((folder) => ({ path: join(root, folder), isDeep: true })),
  };
  const note = (event) => events.push(event);
  const watchers = watchReadings(reader, { onEvent: note, onError: note });
  onTestFinished(() => watchers.forEach((watcher) => void watcher.close()));
  return events;
}

test("a log that grows beside the configuration is no reason to look", async () => {
  const root = folderWith({ "stepwell.yaml": "{}", "serve.log": "" });
  const events = watching(root, ["stepwell.yaml"]);
  appendFileSync(join(root, "serve.log"), "a line\n");
  renameSync(join(root, "stepwell.yaml"), join(root, "old.yaml"));
  await expect.poll(() => events[0]).toBe(true);
});

test("a write to the target of a linked file is seen", async () => {
  const [root, elsewhere] = [folderWith(), folderWith({ "real.yaml": "{}" })];
  symlinkSync(join(elsewhere, "real.yaml"), join(root, "stepwell.yaml"));
  const events = watching(root, ["stepwell.yaml"]);
  appendFileSync(join(elsewhere, "real.yaml"), "\n");
  await expect.poll(() => events).toContain(false);
});

test("a file that comes into an empty subfolder of a deep glob is seen", async () => {
  const root = folderWith();
  mkdirSync(join(root, "flows/team/new"), { recursive: true });
  const events = watching(root, [], ["flows"]);
  writeFileSync(join(root, "flows/team/new/first.yaml"), "{}");
  await expect.poll(() => events).toContain(true);
});
