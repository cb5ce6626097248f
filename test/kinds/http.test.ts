import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import type { JsonObject } from "../../src/values/json.ts";
import { around, failureOf, play, requestsOf, STUB } from "../support/virtual.ts";

const http = (fields: object = {}) => ({ kind: "http", url: `${STUB}/x`, ...fields });
const KEY = createHash("sha256").update("virtual.it").digest("hex").slice(0, 32);

async function sent(fields: object, inputs: JsonObject = {}) {
  const { calls, run, error } = await play(around(http(fields)), { inputs });
  const [[call], [request]] = [calls, requestsOf(run)];
  if (!call || !request) throw new Error(`nothing was sent: ${error}`);
  return { ...call, request };
}

describe("the request", () => {
  test("is by default a GET with no key, 30 s to answer, and no right to private addresses", async () => {
    const { method, headers, request } = await sent({});
    expect([method, headers, request.timeoutMs, request.call.allowPrivate]).toEqual(["GET", {}, 30_000, false]);
  });

  test.each([
    [{ json: { a: [1] } }, '{"a":[1]}', "application/json"],
    [{ json: null }, "null", "application/json"],
    [{ json: "text" }, '"text"', "application/json"],
    [{ json: 1, headers: { "content-TYPE": "application/ld+json" } }, "1", "application/ld+json"],
    [{ form: { a: "x y&", b: [1, 2], c: null } }, "a=x+y%26&b=1&b=2", "application/x-www-form-urlencoded"],
    [{ body: "plain" }, "plain", undefined],
  ])("carries %j", async (fields, body, type) => {
    const { raw, headers } = await sent({ method: "post", ...fields });
    expect([raw, headers["content-type"]]).toEqual([body, type]);
  });

  test("adds its query to the URL's own", async () => {
    const { request } = await sent({ url: `${STUB}/x?a=1#top`, query: { b: "é &", c: [1, 2], d: null } });
    expect(request.call.url).toBe(`${STUB}/x?a=1&b=%C3%A9+%26&c=1&c=2#top`);
  });

  test.each([
    [{ method: "DELETE" }, { "idempotency-key": KEY }, {}],
    [{ method: "HEAD" }, {}, {}],
    [{ method: "POST", idempotency: false }, {}, {}],
    [{ idempotency: true }, { "idempotency-key": KEY }, {}],
    [{ idempotency: { header: "X-Once", value: "o-{{ run.id }}" } }, { "x-once": "o-virtual" }, {}],
    [{ method: "PUT", idempotency: { query: "once" } }, {}, { once: KEY }],
    [{ method: "PUT", headers: { "idempotency-key": 7 } }, { "idempotency-key": "7" }, {}],
  ])("places its key as %j asks", async (fields, headers, query) => {
    const call = await sent(fields);
    expect([call.headers, call.query]).toEqual([headers, query]);
  });

  test("names the document's secrets, and no secret that data names", async () => {
    const headers = { A: "Bearer {{secret:TOKEN}}", B: "{{ inputs.text }}", C: "{{ inputs.shaped }}" };
    const shaped = { parts: [{ from: "secret", name: "TOKEN" }] };
    const fields = { headers, body: "{{secret:TOKEN}}", sign: { secret: "{{secret:KEY}}" } };
    const call = await sent(fields, { text: "{{secret:TOKEN}}", shaped });
    expect(call.headers).toEqual({ a: "Bearer <secret TOKEN>", b: "{{secret:TOKEN}}", c: JSON.stringify(shaped) });
    expect(call.raw).toBe("{{secret:TOKEN}}");
    expect(call.request.call.sign).toEqual({
      secret: [{ from: "secret", name: "KEY" }],
      header: "X-Signature",
      prefix: "sha256=",
    });
  });

  test.each([
    [{ headers: { A: "{{ inputs.v }}" } }, "a\r\nB: c", "line break"],
    [{ headers: "{{ inputs.v }}" }, { "a b": "c" }, "header name"],
    [{ idempotency: { value: "{{ inputs.v }}" } }, "a\nb", "line break"],
    [{ sign: { secret: "{{secret:KEY}}", prefix: "{{ inputs.v }}" } }, "a\nb", "line break"],
    [{ url: `${STUB}/files/{{ inputs.v }}` }, "../admin", "segment"],
    [{ url: "{{ inputs.v }}" }, "ftp://files.test/", "not an http or https URL"],
    [{ url: "{{ inputs.v }}" }, "https://me:pw@api.test/", "credentials"],
    [{ method: "{{ inputs.v }}" }, "FETCH", "method must be"],
  ])("is not sent if %j gets %j", async (fields, v, cause) => {
    const { error, calls } = await play(around(http(fields)), { inputs: { v } });
    expect([error, calls]).toEqual([expect.stringContaining(cause), []]);
  });
});

describe("the reply", () => {
  const replied = (body: string) =>
    play(around(http()), {
      answer: () => ({ result: { type: "reply", value: { status: 200, headers: { a: "b" }, body } } }),
    });

  test.each([
    ['{"id": 1234567890123456789}', { id: "1234567890123456789" }],
    ['\uFEFF{"a": 1}', { a: 1 }],
    ["<html>", null],
    ["", null],
  ])("%j is kept as text, and parsed if it is JSON", async (body, json) => {
    expect((await replied(body)).output).toEqual({ status: 200, ok: true, headers: { a: "b" }, body, json });
  });

  test.each([
    [399, undefined, true],
    [400, undefined, false],
    [404, [200, 404], true],
    [200, 201, false],
  ])("%i against expect %j succeeds: %s, and is recorded either way", async (status, expected, ok) => {
    const { steps } = await play(around(http({ query: { status }, ...(expected && { expect: expected }) })));
    expect(steps.it).toMatchObject({ status: ok ? "done" : "failed", output: { status, ok } });
  });

  test("of an error names the status and quotes the body", async () => {
    expect(await failureOf(http({ query: { status: 422 } }))).toContain('HTTP status 422: {"path":"/x"');
  });
});
