import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { loadWithDownloads } from "../../src/config/downloads.ts";
import { readSource } from "../../src/config/files.ts";
import { loadConfiguration } from "../../src/config/load.ts";
import { formatDiagnostic } from "../../src/language/source.ts";
import { cleanUp, folderWith } from "../support/command.ts";
import { Remote } from "../support/remote.ts";

const FLOW = "name: theirs\nsteps:\n  start: {kind: manual}\n  done: {kind: finish, depends_on: start}\n";
const TOKEN = "registry-token-1234";

const remote = await Remote.start();
afterAll(cleanUp);
afterAll(() => remote.close());

const serving = (path, text, status = 200) => remote.on(path, (response) => response.writeHead(status).end(text));
const sourceWith = (entry) =>
  readSource(join(folderWith({ "stepwell.json": { workflows: [entry] }, token: TOKEN }), "stepwell.json"));

async function load(entry) {
  const { configuration, diagnostics } = await loadWithDownloads(sourceWith({ allow_private: true, ...entry }));
  return { workflows: configuration?.workflows, faults: diagnostics.map(formatDiagnostic) };
}

test("a document is fetched with its headers, under the entry's name, and its query is not kept", async () => {
  const url = serving("/flow.yaml", `\uFEFF${FLOW.replaceAll("\n", "\r\n")}`);
  const headers = { Authorization: "Bearer {{secret-file:token}}" };
  const { workflows } = await load({ name: "ours", url: `${url}?signature=abc`, headers, armed: false });
  expect(workflows).toMatchObject([{ file: url, definition: { name: "ours", armed: false } }]);
  expect(remote.callsTo("/flow.yaml")).toMatchObject([{ headers: { authorization: `Bearer ${TOKEN}` } }]);
});

test("a fault in the document is reported at its URL and line", async () => {
  const url = serving("/wrong.yaml", FLOW.replace("depends_on: start", "depends_on: strat"));
  expect((await load({ url })).faults).toEqual([expect.stringContaining(`${url}:4:36: error: `)]);
});

test.each([
  ["the server answered 404", () => ({ url: serving("/gone", FLOW, 404) })],
  ["timed out after 50ms", () => ({ url: remote.on("/silent", () => {}), timeout: "50ms" })],
  ["over the limit of 2 MiB", () => ({ url: serving("/big", "#".repeat(2 ** 21 + 1)) })],
  ["a workflow must be a map", () => ({ url: serving("/login", "<html>Sign in</html>") })],
  ["ABSENT_TOKEN is not set", () => ({ url: remote.url, headers: { "x-token": "{{secret:ABSENT_TOKEN}}" } })],
  ["put the credential in headers", () => ({ url: remote.url.replace("//", "//ada:pw@") })],
  ['did you mean "headers"', () => ({ url: remote.url, header: {} })],
])("the load fails with: %s", async (cause, entry) => {
  expect(await load(entry())).toEqual({ workflows: undefined, faults: [expect.stringContaining(cause)] });
});

test("without allow_private, neither plain http nor a private address is dialled", async () => {
  const url = serving("/private.yaml", FLOW);
  for (const [written, cause] of [
    [url, "plain http needs allow_private"],
    [url.replace("http:", "https:"), "set allow_private: true"],
  ])
    expect((await load({ url: written, allow_private: false })).faults).toEqual([expect.stringContaining(cause)]);
  expect(remote.callsTo("/private.yaml")).toEqual([]);
});

test("validating checks the entry and fetches nothing", () => {
  const url = serving("/unread.yaml", FLOW);
  expect(loadConfiguration(sourceWith({ url, allow_private: true })).diagnostics).toEqual([]);
  expect(loadConfiguration(sourceWith({ url, allow_private: true, timeout: "soon" })).diagnostics).toHaveLength(1);
  expect(remote.callsTo("/unread.yaml")).toEqual([]);
});
