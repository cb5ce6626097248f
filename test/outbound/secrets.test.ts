import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { Secrets } from "../../src/outbound/secrets.ts";
import { Remote } from "../support/remote.ts";
import { secret, send } from "./calling.ts";

const VALUE = `s3cr/et+ "é"<&>'\\=😀~(x)`;
vi.stubEnv("TOKEN", VALUE);
const directory = mkdtempSync(join(tmpdir(), "stepwell-secrets-"));
const remote = await Remote.start();
afterAll(async () => {
  await remote.close();
  rmSync(directory, { recursive: true });
});

function masked(value, ...secrets) {
  const guard = new Secrets(directory);
  for (const one of secrets) guard.guard(one);
  return guard.mask(value);
}

const hex = (number, digits) => number.toString(16).padStart(digits, "0");
const inJson = (text) => JSON.stringify(text).slice(1, -1);
const escaping =
  (which, spell = (digits) => digits) =>
  (text) =>
    inJson(text).replace(which, (unit) => `\\u${spell(hex(unit.charCodeAt(0), 4))}`);
const entities = (names) => (text) => text.replace(/[<>&"']/g, (mark) => names[mark] ?? `&#${mark.charCodeAt(0)};`);
const NAMES = { "<": "&lt;", ">": "&gt;", "&": "&amp;" };

const ENCODINGS = {
  "plain text": (text) => text,
  JSON: inJson,
  "JSON in ASCII": escaping(/[^ -~]/g),
  "JSON in ASCII with escaped slashes": (text) => escaping(/[^ -~]/g)(text).replaceAll("/", "\\/"),
  "JSON that is safe in HTML": escaping(/[<>&]/g),
  "JSON with capital escapes": escaping(/[^ -~]|[+<>&']/g, (digits) => digits.toUpperCase()),
  "JSON inside JSON": (text) => inJson(inJson(text)),
  "a URL component": encodeURIComponent,
  "a URL that keeps its slashes": (text) => encodeURIComponent(text).replaceAll("%2F", "/"),
  "a URL with small escapes": (text) => encodeURIComponent(text).replace(/%../g, (code) => code.toLowerCase()),
  "a URL inside a URL": (text) => encodeURIComponent(encodeURIComponent(text)),
  "a form": (text) => new URLSearchParams({ "": text }).toString().slice(1),
  HTML: entities({ ...NAMES, '"': "&quot;", "'": "&#x27;" }),
  "HTML with numbers": entities(NAMES),
  "a header's bytes": (text) => Buffer.from(text).toString("latin1"),
  "a header's bytes in JSON": (text) => inJson(Buffer.from(text).toString("latin1")),
  hex: (text) => Buffer.from(text).toString("hex"),
  base64: (text) => Buffer.from(text).toString("base64"),
  "base64 in JSON with escaped slashes": (text) => Buffer.from(text).toString("base64").replaceAll("/", "\\/"),
  "base64 in a URL": (text) => encodeURIComponent(Buffer.from(text).toString("base64")),
  base64url: (text) => Buffer.from(text).toString("base64url"),
};

test.each(Object.entries(ENCODINGS))("a secret is masked in %s", (_, encode) => {
  expect(masked(`before ${encode(VALUE)} after`, VALUE)).toBe("before *** after");
  const secrets = fc.string({ minLength: 8, maxLength: 40 }).map((text) => `k${text}k`);
  const isGone = (text) => masked(`§${encode(text)}§`, text) === "§***§";
  fc.assert(fc.property(secrets, isGone), { seed: 1, numRuns: 30 });
});

test("a secret is masked wherever it stands in a longer base64 text", () => {
  for (const user of ["a:", "ab:", "abc:"]) {
    const pieces = masked(Buffer.from(`${user}${VALUE}!`).toString("base64"), VALUE).split("***");
    expect(pieces).toHaveLength(2);
    expect(pieces.join("").length).toBeLessThanOrEqual(10);
  }
});

test("keys, lists and nested values are masked, and what is no secret stays", () => {
  const value = { "a-secret": ["x a-secret a-secret", { n: 1, yes: true, none: null, text: "A-SECRET a-secre" }] };
  expect(masked(value, "a-secret")).toEqual({ "***": ["x *** ***", value["a-secret"][1]] });
});

test("a secret that holds another is masked whole", () =>
  expect(masked("user:password-2", "password", "user:password-2")).toBe("***"));

test("a long secret of many lines is masked in a large, hostile reply", () => {
  const key = Array.from({ length: 40 }, (_, line) => `${line}+/`.padEnd(64, "Az")).join("\n");
  const filler = `${"\\".repeat(1_000_000)}${"%25".repeat(300_000)}${key.slice(0, 200).repeat(5000)} `;
  const text = masked(filler + inJson(key), key);
  expect(text.startsWith(filler)).toBe(true);
  expect(text.slice(filler.length)).toMatch(/^\*+$/);
  expect(masked("\\".repeat(500), `${"\\".repeat(40)}!`)).toBe("\\".repeat(500));
  const marks = `é"/&`.repeat(500);
  expect(masked(inJson(marks), marks)).toMatch(/^\*+$/);
});

test("the server gets the value, and neither its headers nor its packed body bring it back", async () => {
  const url = remote.on("/echo", (response, { headers: { authorization } }) => {
    const body = gzipSync(JSON.stringify({ got: Buffer.from(authorization, "latin1").toString() }));
    response.writeHead(401, { "x-got": authorization, "content-encoding": "gzip" }).end(body);
  });
  const { value } = await send(url, { headers: { Authorization: ["Bearer ", secret("TOKEN")] } });
  expect(Buffer.from(remote.callsTo("/echo")[0].headers.authorization, "latin1").toString()).toBe(`Bearer ${VALUE}`);
  expect(value).toMatchObject({ headers: { "x-got": "Bearer ***" }, body: '{"got":"Bearer ***"}' });
});

test("an error that quotes a secret has it masked", async () => {
  const url = remote.on("/quoted", (response, { headers }) =>
    response.writeHead(200, { "content-encoding": `zstd, ${headers.key}` }).end("?"),
  );
  const { error } = await send(url, { headers: { Key: secret("TOKEN") } });
  expect(error).toContain('Content-Encoding "zstd, ***"');
});

test("a secret file is read at each call, from the configuration's folder, without its BOM and line end", async () => {
  const headers = { Key: { from: "secret-file", name: "key.txt" } };
  for (const [text, key] of [
    ["first-key\n", "first-key"],
    ["\uFEFFsecond-key\r\n", "second-key"],
  ]) {
    writeFileSync(join(directory, "key.txt"), text);
    await send(`${remote.url}/file`, { headers, directory });
    expect(remote.calls.at(-1).headers.key).toBe(key);
  }
});

test.each([
  [secret("UNSET"), "{{secret:UNSET}}: the environment variable UNSET is not set"],
  [secret("toString"), "is not set"],
  [{ from: "secret-file", name: "none.txt" }, "{{secret-file:none.txt}}: the file cannot be read (ENOENT)"],
  [{ from: "secret-file", name: "empty.txt" }, "the file is empty"],
  [{ from: "secret-file", name: "lines.txt" }, "invalid Key header"],
])("with the unusable secret %j, nothing is sent", async (reference, cause) => {
  writeFileSync(join(directory, "empty.txt"), "\n");
  writeFileSync(join(directory, "lines.txt"), "one\r\nInjected: two");
  const { error } = await send(`${remote.url}/never`, { headers: { Key: reference }, directory });
  expect(error).toContain(cause);
  expect(remote.callsTo("/never")).toEqual([]);
});
