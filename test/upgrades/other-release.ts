/** Another release, installed in a folder of its own: today's source, with changes that no journal survives. */
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "vite";
import { folderWith } from "../support/command.ts";

export const OTHER_VERSION = "99.0.0";

const CHANGES = {
  // The engine begins the newest of its ready steps first.
  "src/engine/scheduler.ts": ["state.ready.push(", "state.ready.unshift("],
  // A slice journals entries of other names.
  "services/run.ts": ['"moment"', '"instant"'],
  "services/flights.ts": ['"clock"', '"time"'],
  // It has all the time in the world, so that however busy the machine is, a held call holds its slice.
  "services/slice.ts": ["ms: 800", "ms: 1e6"],
  "services/caller.ts": [/(QUICK_MS|DETACH_AFTER_MS) = \d+/g, "$1 = 1e6"],
  // Each keeper, and each effect, begins with a new entry.
  "services/keepers.ts": ["=> handle(contextOver(", '=> ctx.run("new", () => 1) && handle(contextOver('],
  "services/effect.ts": ["const stop =", 'ctx.run("new", () => 1);\nconst stop ='],
};

/** Gives the path of its command. */
export async function buildOtherRelease(): Promise<string> {
  const folder = folderWith();
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, version: OTHER_VERSION }));
  copyFileSync("restate.toml", join(folder, "restate.toml"));
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  const unmade = new Map(Object.entries(CHANGES).map(([file, change]) => [resolve(file), change]));
  function transform(code: string, file: string) {
    const [before, after] = unmade.get(file) ?? [];
    const changed = before ? code.replace(before, after) : code;
    return changed !== code && unmade.delete(file) ? changed : null;
  }
  const plugins = [{ name: "other-release", enforce: "pre" as const, transform }];
  await build({
    configFile: "bundle.config.ts",
    plugins,
    build: { outDir: join(folder, "dist/bin"), emptyOutDir: false },
  });
  if (unmade.size) throw new Error(`these changes no longer apply: ${[...unmade.keys()]}`);
  return join(folder, "dist/bin/stepwell.js");
}
