import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { MAX_JSON_DEPTH, MAX_REQUEST_BYTES } from "../../src/values/limits.ts";
import { chain, serve } from "../support/stepwell.ts";
import { expectProblem } from "./replies.ts";

const schema = {
  type: "object",
  required: ["order"],
  properties: { order: { type: "string" }, amount: { type: "number", minimum: 0 } },
  additionalProperties: false,
};

const workflows = [
  { name: "strict", ...chain({}, null, { inputs: { schema } }) },
  { name: "echo", ...chain({}, "{{ inputs }}") },
];
const api = await serve({ workflows });
afterAll(() => api.dispose());

const start = (body, options = undefined) => api.call("POST", "/v1/workflows/strict/runs", body, options);
const echo = (body, options = undefined) => api.call("POST", "/v1/workflows/echo/runs?wait=40s", body, options);
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
const typed = (type) => ({ headers: { "content-type": type } });

test.each([
  ["JSON that breaks off", '{"inputs": {', 400, "not valid JSON"],
  ["JSON with something after it", "{} {}", 400, "not valid JSON"],
  ["a list", "[]", 400, "the body must be a map"],
  ["inputs outside `inputs`", { order: "A1" }, 400, 'unknown field "order" for the body (allowed: inputs, start)'],
  ["a near miss", { input: {} }, 400, 'did you mean "inputs"?'],
  ["nesting just past the limit", `{"inputs": ${nested(MAX_JSON_DEPTH)}}`, 400, "limit of 128"],
  ["nesting that would overflow the stack", nested(1_000_000), 400, "limit of 128"],
  ["a body past 8 MiB", { inputs: { order: "x".repeat(MAX_REQUEST_BYTES) } }, 413, "8 MiB"],
  ["no inputs", undefined, 422, "order"],
  ["an input of the wrong type", { inputs: { order: 1 } }, 422, "order"],
  ["an input out of range", { inputs: { order: "A1", amount: -1 } }, 422, "amount"],
  ["an input that the schema lacks", { inputs: { order: "A1", extra: 1 } }, 422, "extra"],
  ["inputs that are no map", { inputs: "A1" }, 422, "object"],
  ["an input behind __proto__", '{"inputs": {"__proto__": {"order": "A1"}}}', 422, "order"],
  ["inputs behind __proto__", '{"__proto__": {"inputs": {"order": "A1"}}}', 400, "__proto__"],
])("%s is refused with its cause, and makes no run", async (_, body, status, cause) => {
  expectProblem(await start(body), status, cause);
  expect(await api.runsOf("strict")).toEqual([]);
});

test("a refused start does not use up its idempotency key", async () => {
  const keyed = { headers: { "idempotency-key": "retry" } };
  expect((await start({ inputs: {} }, keyed)).status).toBe(422);
  expect((await start({ inputs: { order: "A1" } }, keyed)).json.inputs).toEqual({ order: "A1" });
});

test("a whole number past 2^53 keeps its digits", async () => {
  const { json } = await echo('{"inputs": {"id": 1234567890123456789, "safe": 9007199254740991}}');
  expect(json.output).toEqual({ id: "1234567890123456789", safe: Number.MAX_SAFE_INTEGER });
});

test("keys that mean something to JavaScript are data like any other", async () => {
  const inputs = '{"__proto__":{"a":1},"constructor":2,"toString":{"__proto__":3}}';
  expect((await echo(`{"inputs": ${inputs}}`)).text).toContain(`"inputs":${inputs},"output":${inputs}`);
});

test("a body at the limits is taken", async () => {
  const deep = await echo(`{"inputs": {"a": ${nested(MAX_JSON_DEPTH - 2)}}}`);
  expect(JSON.stringify(deep.json.output.a)).toBe(nested(MAX_JSON_DEPTH - 2));
  const large = await echo({ inputs: { a: "x".repeat(MAX_REQUEST_BYTES - '{"inputs":{"a":""}}'.length) } });
  expect(large.json.status).toBe("completed");
});

test("JSON is read with a BOM, a charset or another letter case, and other types are refused", async () => {
  const { json } = await echo('\uFEFF{"inputs": {"a": "é"}}\r\n', typed("Application/JSON; charset=UTF-8"));
  expect(json.output).toEqual({ a: "é" });
  expect((await echo("")).json.output).toEqual({});
  expectProblem(await echo('{"inputs": {}}', typed("application/x-www-form-urlencoded")), 415, "application/json");
  expectProblem(await api.call("POST", "/v1/validate", "name: a", typed("text/plain")), 415, "application/yaml");
});

test("a body that is not UTF-8 is refused, not altered", async () => {
  expectProblem(await echo(Buffer.from('{"inputs": {"a": "é"}}', "latin1")), 400, "UTF-8");
  const document = Buffer.from("description: é", "latin1");
  expectProblem(await api.call("POST", "/v1/validate", document, typed("application/yaml")), 400, "UTF-8");
});

test.each([
  ["/v1/runs?status=complete", 400, 'did you mean "completed"?'],
  ["/v1/runs?state=failed", 400, 'unknown field "state"'],
  ["/v1/runs?limit=0", 400, "limit must be at least 1"],
  ["/v1/runs?limit=1001", 400, "limit must be at most 1000"],
  ["/v1/runs?limit=many", 400, "limit must be a number"],
  ["/v1/runs?workflow=a&workflow=b", 400, "workflow"],
  ["/v1/runs?cursor=abc", 400, "cursor"],
  [`/v1/runs?cursor=${Buffer.from(nested(200)).toString("base64url")}`, 400, "cursor"],
  ["/v1/approvals?cursor=WzEsMl0", 400, "cursor"],
  ["/v1/runs/a?wait=soon", 400, "wait"],
  ["/v1/runs/a?wait=2h", 400, "limit of 1h"],
  ["/v1/runs/unknown", 404, 'no run "unknown"'],
  ["/v1/runs/unknown/steps", 404, "no run"],
  ["/v1/runs/unknown/events", 404, "no run"],
  ["/v1/runs/a%2Fb%3F", 404, 'no run "a/b?"'],
  ["/v1/runs/%zz", 400, "%zz"],
  [`/v1/runs/${"a".repeat(300)}`, 414, "length"],
  ["/v1/workflows/constructor", 404, "no workflow"],
  ["/v1/artifacts/a.b", 404, "no artifact"],
  ["/v2/runs", 404, "/openapi.json"],
])("GET %s is a problem that names its cause", async (path, status, cause) =>
  expectProblem(await api.call("GET", path), status, cause),
);

test("a method that a route lacks is told which it has", async () => {
  const reply = await api.call("POST", "/v1/workflows/echo?x=1", {});
  expectProblem(reply, 405, "GET, PUT, DELETE");
  expect(reply.headers.get("allow")).toBe("GET, PUT, DELETE");
});

test("headers that are out of shape are problems too", async () => {
  const long = (name, length) => ({ headers: { [name]: "k".repeat(length) } });
  expectProblem(await start({}, long("idempotency-key", 513)), 400, "at most 512");
  expectProblem(await api.call("GET", "/v1/runs/a/events", undefined, long("last-event-id", 1)), 400, "last-event-id");
  expectProblem(await start({}, long("x-padding", 20_000)), 431, "Header overflow");
});

test("what is not HTTP gets a problem, and the gateway goes on", async () => {
  const socket = connect(api.port, "127.0.0.1");
  await once(socket, "connect");
  socket.write("hello\r\n\r\n");
  expect(await text(socket)).toMatch(/^HTTP\/1.1 400 .*application\/problem\+json.*"status":400/s);
  expect((await api.call("GET", "/readyz")).status).toBe(200);
  expect(api.log).not.toMatch(/warn|error/i);
});
