/** Run by `.ci/packaging`, in a folder outside the checkout where the package has been installed. */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

const STEPWELL = "node_modules/.bin/stepwell";
const outputOf = (command, ...args) => execFileSync(command, args, { encoding: "utf8", timeout: 120_000 });

let server;
let url;
before(async () => {
  outputOf(STEPWELL, "init");
  server = spawn(STEPWELL, ["serve", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"], timeout: 300_000 });
  for await (const line of createInterface({ input: server.stdout })) {
    [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? [];
    if (url) break;
  }
  server.stdout.resume();
});
after(() => server.kill() && once(server, "exit"));

test("run and test work on the project that init makes", () => {
  const inputs = JSON.stringify({ what: "Coffee", amount: 4 });
  assert.match(outputOf(STEPWELL, "run", "workflows/expense.yaml", "--input", inputs), /Coffee/);
  assert.match(outputOf(STEPWELL, "test"), /passed/);
});

test("serve has the console, with its scripts and styles", async () => {
  const page = await (await fetch(url)).text();
  const assets = page.match(/\/console\/assets\/[^"]+/g);
  assert.ok(assets.some((asset) => asset.endsWith(".js")) && assets.some((asset) => asset.endsWith(".css")));
  for (const asset of assets) assert.equal((await fetch(url + asset)).status, 200);
});

test("a TypeScript program validates a document, and runs a workflow through an approval", () => {
  copyFileSync(new URL("program.ts", import.meta.url), "program.mts");
  outputOf(
    "node_modules/.bin/tsc",
    "--strict",
    "--module",
    "nodenext",
    "--types",
    "node",
    "--skipLibCheck",
    "program.mts",
  );
  assert.deepEqual(JSON.parse(outputOf("node", "program.mjs", url)), { status: "completed", line: 3 });
});
