/** Another release, installed in a folder of its own: today's source, with changes that no journal survives. */
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "vite";
import { folderWith } from "../support/command.ts";

export const NEXT_VERSION = "99.0.0";

const CHANGES = {
  // The engine begins the newest of its ready steps first.
  "src/engine/scheduler.ts": ["state.ready.push(", "state.ready.unshift("],
  // A slice journals an entry of another name, and ends after fewer calls.
  "services/flights.ts": ['"clock"', '"time"'],
  "services/slice.ts": ["calls: 200", "calls: 3"],
  // Each keeper, and each effect, begins with a new entry.
  "services/keepers.ts": ["=> handle(contextOver(", '=> ctx.run("new", () => 1) && handle(contextOver('],
  "services/effect.ts": ["const stop =", 'ctx.run("new", () => 1);\nconst stop ='],
  // With this variable, Restate replays each handler at each await.
  "services/endpoint.ts": ["host.forced?.replay", "process.env.REPLAY"],
};

/** Gives the path of its command. */
export async function buildNextRelease(): Promise<string> {
  const folder = folderWith();
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, version: NEXT_VERSION }));
  copyFileSync("restate.toml", join(folder, "restate.toml"));
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  const unmade = new Map(Object.entries(CHANGES).map(([file, change]) => [resolve(file), change]));
  function transform(code: string, file: string) {
    const [before, after] = unmade.get(file) ?? [];
    return before && code.includes(before) && unmade.delete(file) ? code.replace(before, after) : null;
  }
  const plugins = [{ name: "next-release", enforce: "pre" as const, transform }];
  await build({
    configFile: "bundle.config.ts",
    plugins,
    build: { outDir: join(folder, "dist/bin"), emptyOutDir: false },
  });
  if (unmade.size) throw new Error(`these changes no longer apply: ${[...unmade.keys()]}`);
  return join(folder, "dist/bin/stepwell.js");
}
