import { createHmac } from "node:crypto";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { afterAll, describe, expect, test, vi } from "vitest";
import { Attempt } from "../../src/outbound/attempt.ts";
import { MAX_VALUE_BYTES } from "../../src/values/limits.ts";
import { Remote } from "../support/remote.ts";
import { secret, send } from "./calling.ts";

vi.stubEnv("KEY", "key-of-the-test");
const [remote, other] = await Promise.all([Remote.start(), Remote.start()]);
afterAll(() => Promise.all([remote.close(), other.close()]));

let paths = 0;
const replying = (status, headers = {}, body = undefined) =>
  remote.on(`/reply${++paths}`, (response) => response.writeHead(status, headers).end(body));
const redirecting = (status, location) => replying(status, { location });
const failure = (cause, more = {}) => ({ type: "error", error: expect.stringContaining(cause), ...more });

test("a request arrives as written, and its reply comes back whatever its status", async () => {
  const url = remote.on("/plain", (response) => response.writeHead(418, { "Set-Cookie": ["a=1", "b=2"] }).end("é😀"));
  const result = await send(`${url}?q=a%20b#part`, { method: "PATCH", headers: { "X-Name": "Zoë 😀" }, body: "ü" });
  expect(result).toMatchObject({ value: { status: 418, headers: { "set-cookie": "a=1, b=2" }, body: "é😀" } });
  const [call] = remote.callsTo("/plain");
  expect(call).toMatchObject({ method: "PATCH", query: { q: "a b" }, raw: "ü", headers: { "user-agent": "Stepwell" } });
  expect(Buffer.from(call.headers["x-name"], "latin1").toString()).toBe("Zoë 😀");
});

test("a reply is read in the character set that it names", async () => {
  const url = replying(
    200,
    { "content-type": "text/csv; charset=windows-1252" },
    Buffer.from("Zo\xEB;\x805", "latin1"),
  );
  expect(await send(url)).toMatchObject({ value: { body: "Zoë;€5" } });
});

test("`sign` adds the HMAC of the bytes that are sent", async () => {
  const sign = { secret: [secret("KEY")], header: "X-Hub-Signature", prefix: "v1=" };
  for (const body of ['{"a":  "é"}\n', undefined]) {
    await send(`${remote.url}/signed`, { method: "POST", body, sign });
    const { raw, headers } = remote.calls.at(-1);
    expect(raw).toBe(body ?? "");
    expect(headers["x-hub-signature"]).toBe(`v1=${createHmac("sha256", "key-of-the-test").update(raw).digest("hex")}`);
  }
});

describe("redirects", () => {
  const credentials = {
    headers: { Authorization: "Bearer a", Cookie: "b", "X-Api-Key": "c", "X-Odd": secret("KEY"), Accept: "text/csv" },
    sign: { secret: ["d"], header: "X-Signature", prefix: "" },
  };
  const credentialsIn = ({ headers }) =>
    ["authorization", "cookie", "x-api-key", "x-odd", "x-signature"].filter((name) => name in headers);

  test.each([
    [301, "POST", "GET"],
    [302, "POST", "GET"],
    [302, "PUT", "PUT"],
    [303, "PUT", "GET"],
    [307, "POST", "POST"],
    [308, "POST", "POST"],
  ])("after %i, a %s goes on as a %s", async (status, method, then) => {
    await send(redirecting(status, "next?a=1"), { method, body: "text", headers: { "Content-Type": "text/plain" } });
    const call = remote.calls.at(-1);
    expect(call).toMatchObject({ path: "/next", query: { a: "1" }, method: then, raw: then === "GET" ? "" : "text" });
    expect("content-type" in call.headers).toBe(then !== "GET");
  });

  test("credentials follow within an origin", async () => {
    await send(redirecting(307, "/within"), credentials);
    expect(credentialsIn(remote.callsTo("/within")[0])).toHaveLength(5);
  });

  test("credentials do not follow to another origin, nor back from it", async () => {
    const away = other.on("/away", (response) => response.writeHead(307, { location: `${remote.url}/back` }).end());
    expect(await send(redirecting(307, away), credentials)).toMatchObject({ value: { status: 200 } });
    for (const call of [other.callsTo("/away")[0], remote.callsTo("/back")[0]]) {
      expect(credentialsIn(call)).toEqual([]);
      expect(call.headers.accept).toBe("text/csv");
    }
  });

  test("a location in UTF-8 is followed to the same name", async () => {
    await send(redirecting(302, Buffer.from("/café").toString("latin1")));
    expect(remote.calls.at(-1).path).toBe("/caf%C3%A9");
  });

  test("a redirect is followed though its body never ends", async () => {
    const url = remote.on("/endless", (response) => response.writeHead(302, { location: "/after" }).write("moved"));
    expect(await send(url, { timeoutMs: 10_000 })).toMatchObject({ value: { status: 200 } });
  });

  test("a loop and another scheme are failures, and a redirect to nowhere is a reply", async () => {
    const loop = remote.on("/loop", (response) => response.writeHead(302, { location: "/loop" }).end());
    expect(await send(loop)).toMatchObject(failure("more than 10 times"));
    expect(remote.callsTo("/loop")).toHaveLength(11);
    expect(await send(redirecting(302, "data:text/plain,a"))).toMatchObject(failure("no http or https URL"));
    expect(await send(replying(302))).toMatchObject({ value: { status: 302 } });
  });
});

describe("compression and size", () => {
  const encoded = (encoding, body, status = 200) => replying(status, { "content-encoding": encoding }, body);

  test.each([
    ["gzip", gzipSync],
    ["GZIP", gzipSync],
    ["x-gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
    ["identity", Buffer.from],
  ])("a reply in %s is read", async (encoding, compress) =>
    expect(await send(encoded(encoding, compress("é😀")))).toMatchObject({ value: { body: "é😀" } }),
  );

  test("a reply that names a compression and has no body is empty", async () => {
    for (const [method, status] of [
      ["HEAD", 200],
      ["GET", 204],
      ["GET", 304],
      ["POST", 202],
    ])
      expect(await send(encoded("gzip", undefined, status), { method })).toMatchObject({ value: { status, body: "" } });
  });

  test("a reply that cannot be unpacked is a failure, not a shorter or garbled text", async () => {
    const cut = gzipSync("0123456789".repeat(1000)).subarray(0, 40);
    expect(await send(encoded("gzip", cut))).toMatchObject(failure("unexpected end"));
    expect(await send(encoded("gzip", "plain"))).toMatchObject(failure("header"));
    expect(await send(encoded("compress", "?"))).toMatchObject(failure('Content-Encoding "compress"'));
  });

  test("a reply at the limit is read, and one byte more is refused for good", async () => {
    expect((await send(`${remote.url}/full?size=${MAX_VALUE_BYTES}`)).value.body.length).toBe(MAX_VALUE_BYTES);
    expect(await send(`${remote.url}/over?size=${MAX_VALUE_BYTES + 1}`)).toEqual(failure("16 MiB", { final: true }));
  });

  test("the limit counts unpacked bytes", async () => {
    const bomb = Buffer.concat(Array(64).fill(gzipSync(Buffer.alloc(MAX_VALUE_BYTES / 4))));
    expect(await send(encoded("gzip", bomb))).toEqual(failure("16 MiB", { final: true }));
  });

  test("a reply that runs past the limit is hung up on", async () => {
    const url = remote.on("/flood", (response) => response.write(Buffer.alloc(MAX_VALUE_BYTES + 1)));
    expect(await send(url)).toMatchObject(failure("16 MiB"));
    await expect.poll(() => remote.callsTo("/flood")[0].state).toBe("dropped");
  });
});

describe("calls that do not end well", () => {
  test.each([
    ["never answers", () => {}],
    ["stalls in its body", (response) => response.write("half")],
  ])("a server that %s times the call out", async (_, handler) => {
    const result = await send(remote.on(`/stall${++paths}`, handler), { timeoutMs: 200 });
    expect(result).toEqual({ type: "error", error: "timed out after 200ms", timedOut: true });
  });

  test("an abort hangs up, and is no timeout; once aborted, nothing is sent", async () => {
    const stop = new Attempt();
    const url = remote.on("/held", () => {});
    const result = send(url, { attempt: stop });
    const call = await remote.called("/held");
    stop.abort();
    expect(await result).toEqual(failure("aborted"));
    await expect.poll(() => call.state).toBe("dropped");
    expect(await send(url, { attempt: stop })).toEqual(failure("aborted"));
    expect(remote.callsTo("/held")).toHaveLength(1);
  });

  test("a broken connection is a failure that may be tried again, never half a reply", async () => {
    const cut = remote.on("/cut", (response) => response.write("half", () => response.destroy()));
    expect(await send(cut)).toEqual(failure("closed", { final: false }));
    const gone = await Remote.start();
    await gone.close();
    expect(await send(gone.url)).toEqual(failure("ECONNREFUSED", { final: false }));
  });
});
