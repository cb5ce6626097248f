import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { registeredRoutes } from "../gateway/routes.ts";
import { Remote } from "../support/remote.ts";
import { CANARY, chain, type Served, serve, tokenOf, until } from "../support/stepwell.ts";

const PLAIN = "plain-7c41aa90";
/** Restate compresses what it writes, which would hide a secret from the search. */
const env = {
  STEPWELL_LOG: "trace",
  RESTATE_ROCKSDB_DISABLE_WAL_COMPRESSION: "true",
  RESTATE_ROCKSDB_DISABLE_L0_L1_COMPRESSION: "true",
};

let served: Served;
let remote: Remote;
beforeAll(async () => {
  [served, remote] = await Promise.all([serve({}, { env }), Remote.start()]);
});
afterAll(() => Promise.all([served?.dispose(), remote?.close()]));

test("a payload that names a secret stays literal in a header, before and after a wait", async () => {
  const send = remote.post("/note", { headers: { "X-Note": "note: {{ vars.keep }}" } });
  const keep = { kind: "assign", value: "{{ inputs.note }}" };
  await served.define("literal", chain({ keep, send, nap: { kind: "sleep", duration: "1ms" }, again: send }));
  await served.run("literal", { note: "{{secret:CANARY}}" });
  expect(remote.callsTo("/note").map(({ headers }) => headers["x-note"])).toEqual(
    Array(2).fill("note: {{secret:CANARY}}"),
  );
});

/** What every GET under /v1 says of the run and its workflow, and what MCP and A2A say. */
async function allRepliesAbout({ id, workflow }) {
  const paths = (await registeredRoutes()).flatMap((route) => /^GET (\/v1.*)/.exec(route)?.[1] ?? []);
  const rpc = (path, method, params) =>
    served.call(
      "POST",
      path,
      { jsonrpc: "2.0", id: 1, method, params },
      { headers: { accept: "application/json, text/event-stream" } },
    );
  const calls = [
    ...paths.map((path) => ["api", served.call("GET", path.replace(":id", id).replace(":name", workflow))]),
    ["mcp", rpc("/mcp", "tools/call", { name: "workflow.status", arguments: { run: id } })],
    ["a2a", rpc("/a2a", "GetTask", { id })],
  ];
  return Promise.all(calls.map(async ([name, call]) => [name, (await call).text]));
}

test("a secret that is sent, echoed or received is in no reply, log, state or journal", async () => {
  const forms = [CANARY, encodeURIComponent(CANARY), Buffer.from(CANARY).toString("base64")];
  remote.on("/echo", (response) => response.writeHead(500, { "x-seen": CANARY }).end(`refused ${forms.join(" ")}`));
  remote.on("/reset", (response) => response.destroy());
  remote.on("/stall", () => {});
  const call = (path, more = {}) =>
    remote.post(path, {
      headers: { Authorization: "Bearer {{secret:CANARY}}" },
      sign: { secret: "{{secret:CANARY}}" },
      json: "{{ inputs.note }}",
      on_error: "continue",
      ...more,
    });
  const steps = {
    reset: call("/reset"),
    stall: call("/stall", { timeout: "200ms" }),
    // Its later attempts are quick calls.
    echo: call("/echo", { retry: { max: 3 }, on_error: "fail" }),
  };
  await served.define("leaky", chain(steps));
  const hook = { kind: "webhook", path: "/hooks/in", auth: { bearer: "{{secret:CANARY}}" } };
  const done = { kind: "finish", depends_on: "hook", output: "{{ steps.hook.output }}" };
  await served.define("hooked", { steps: { hook, done } });
  const headers = { authorization: `Bearer ${CANARY}` };
  await served.ok("POST", "/hooks/in", { said: `delivered ${CANARY}` }, { headers });
  await served.ended((await until("the webhook's run", async () => (await served.runsOf("hooked"))[0])).id);
  // As when someone pastes the wrong secret to sign in.
  expect((await served.call("POST", "/v1/session", undefined, { headers })).status).toBe(401);
  const run = await served.run("leaky", { note: PLAIN });
  expect(run.error).toContain("refused *** *** ***");
  expect(remote.callsTo("/echo").map(({ headers }) => headers.authorization)).toEqual(
    Array(4).fill(`Bearer ${CANARY}`),
  );
  const events = await served.call("GET", `/v1/runs/${run.id}/events`);
  const replies = await allRepliesAbout(run);
  await served.kill();

  const files = readdirSync(served.dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const places = [
    ["record", JSON.stringify(run)],
    ["events", events.text],
    ...replies,
    ["log", served.log],
    ...files.map(({ parentPath, name }) => ["data", readFileSync(join(parentPath, name))]),
  ];
  const holding = (text) => [...new Set(places.filter(([, content]) => content.includes(text)).map(([name]) => name))];
  // The search does see what is no secret: an input, and the reply as it was masked.
  expect(holding(PLAIN)).toEqual(expect.arrayContaining(["record", "data"]));
  expect(holding("refused *** *** ***")).toEqual(
    expect.arrayContaining(["record", "events", "data", "api", "mcp", "a2a"]),
  );
  expect(holding("delivered ***")).toContain("data");
  expect(holding(run.id)).toContain("log");
  for (const secret of [...forms, tokenOf("ops")]) expect(holding(secret), secret).toEqual([]);
});
