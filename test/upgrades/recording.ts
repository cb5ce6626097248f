/** What a release leaves for later ones to be tested against. `npm run record` writes it. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { VERSION } from "../../src/values/package.ts";

const RELEASES = "test/upgrades/releases";

export const IS_RECORDING = process.env.STEPWELL_RECORD !== undefined;

/** By version. */
export const recorded = (name: string) =>
  readdirSync(RELEASES).map((version) => {
    const read = () => JSON.parse(gunzipSync(readFileSync(join(RELEASES, version, `${name}.json.gz`))).toString());
    return [version, read] as const;
  });

export function record(name: string, value: unknown): void {
  mkdirSync(join(RELEASES, VERSION), { recursive: true });
  writeFileSync(join(RELEASES, VERSION, `${name}.json.gz`), gzipSync(JSON.stringify(value, null, 1)));
}
