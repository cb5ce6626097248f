/** The examples, as `npm start` serves them, through the very commands that it prints. */
import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { afterAll, expect, test } from "vitest";
import { documentsIn } from "../src/config/files.ts";
import { cleanUp, folderWith, launch, paste, stepwell } from "./support/command.ts";

afterAll(cleanUp);

const cwd = folderWith();
const [, , ...words] = JSON.parse(readFileSync("package.json", "utf8")).scripts.start.split(" ");
const server = launch([...words.map((word) => word.replace(/^examples/, resolve("examples"))), "--port", "0"], { cwd });
await server.prints(/ runs\n/);
const [url] = /http:\/\/\S+/.exec(server.stdout);

const commands = server.stdout.match(/(?<=^ {2})node .*/gm);

async function tryOut(words: string) {
  // One example calls the gateway at its usual address.
  const command = commands.find((line) => line.includes(` ${words}`)).replaceAll("http://127.0.0.1:7410", url);
  const { code, stdout, stderr } = await paste(command, { cwd });
  expect(code, stderr).toBe(0);
  return stdout;
}

test("they validate with no warning", async () => {
  expect(await stepwell(["validate", "--strict", "examples", "deploy"])).toMatchObject({
    code: 0,
    stderr: "examples/refund-agent/playbook.json: skipped: not a workflow or a configuration\n",
  });
});

test("the welcome has the gateway's address first, the token's place, and a start of each example", async () => {
  const names = documentsIn("examples/workflows").map((file) => basename(file, ".yaml"));
  expect(server.stdout.split("\n", 1)[0]).toContain(url);
  expect(server.stdout).toContain(".stepwell/operator-token");
  expect(commands.flatMap((line) => / start (\S+)/.exec(line)?.[1] ?? [])).toEqual(names);
  expect((await tryOut("workflows")).match(/^[a-z]\S+/gm)).toEqual(names);
  expect(server.stderr).toBe("");
});

test("hello greets", async () => {
  expect(await tryOut("start hello")).toBe('"Hello, world!"\n');
});

test("sales-report totals by region", async () => {
  expect(JSON.parse(await tryOut("start sales-report"))).toEqual([
    { region: "north", sales: 2, amount: 165 },
    { region: "south", sales: 1, amount: 80 },
  ]);
});

test("uptime tells a URL that answers from one that does not", async () => {
  expect(JSON.parse(await tryOut("start uptime"))).toMatchObject([
    { url: `${url}/healthz`, up: true, attempts: 1 },
    { url: `${url}/missing`, up: false, attempts: 3 },
  ]);
});

test("refund waits for approval of a large amount only", async () => {
  const small = await stepwell(["start", "refund", "--input", '{"order": "B2", "amount": 100}', "--wait"], { cwd });
  expect(JSON.parse(small.stdout)).toMatchObject({ order: "B2", refunded: 100 });

  const id = (await tryOut("start refund")).trim();
  await expect.poll(() => tryOut("runs")).toMatch(new RegExp(`${id} +refund +suspended`));
  const [approve] = /node .* approve .*/.exec(await tryOut("approvals"));
  expect((await paste(approve, { cwd })).code).toBe(0);
  const { stdout } = await stepwell(["show", id, "--follow"], { cwd });
  expect(JSON.parse(stdout)).toEqual({
    order: "A1",
    refunded: 900,
    reference: expect.stringMatching(/^[0-9a-f]{32}$/),
  });
});
