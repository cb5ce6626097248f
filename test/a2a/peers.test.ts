import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { perform } from "../../src/outbound/perform.ts";
import { faultsOf, settingsOf, step } from "../mcp-steps/stepping.ts";
import { CLIENT, oauthOn } from "../support/oauth.ts";
import { Remote } from "../support/remote.ts";
import { chain, freePort, Served, until } from "../support/stepwell.ts";

let remote: Remote;
let shop: Served;
let bank: Served;

const commanded = (command, steps, output) => {
  const workflow = chain(steps, output);
  return {
    ...workflow,
    steps: { ...workflow.steps, start: { kind: "a2a", command, inputs: { got: "{{ payload.args }}" } } },
  };
};

function configure(served, endpoint, workflows) {
  served.configure({
    workflows: Object.entries(workflows).map(([name, workflow]) => ({ name, ...workflow })),
    agent: { instruction: "Answer questions" },
    intelligence: { endpoints: "mock:final" },
    streams: { orders: null },
    a2a: { peers: [{ name: "other", endpoint, auth: { token: "{{secret:TOKEN_trusted}}" } }] },
  });
  return served.start();
}

beforeAll(async () => {
  remote = await Remote.start();
  [shop, bank] = [new Served(await freePort(), {}), new Served(await freePort(), {})];
  const delegate = (command, args) => ({ kind: "a2a.delegate", peer: "other", command, args });
  await Promise.all([
    configure(shop, bank.url, {
      refund: chain({ ask: delegate("refund", { order: "{{ inputs.order }}" }) }, "{{ steps.ask.output }}"),
      price: commanded("price", {}, { order: "{{ inputs.got.order }}", amount: 900 }),
      sell: chain({ sold: { kind: "emit", stream: "orders", subject: "sold", data: 5, forward: { peer: "other" } } }),
      chat: chain(
        {
          there: { kind: "a2a.delegate", peer: "other", objective: "Hello" },
          here: { kind: "message", to: "root", text: "{{ steps.there.output }}", wait: "reply" },
        },
        ["{{ steps.there.output }}", "{{ steps.here.output.message.text }}"],
      ),
      lost: chain({ ask: delegate("refnud") }),
    }),
    configure(bank, `${shop.url}/a2a`, {
      refund: commanded(
        "refund",
        { price: delegate("price", "{{ inputs.got }}"), signoff: { kind: "approval", question: "Refund?" } },
        { paid: "{{ steps.price.output }}", by: "{{ steps.signoff.output.by }}" },
      ),
      mirror: commanded("stream.forwarded", {}, "{{ inputs.got }}"),
    }),
  ]);
});
afterAll(() => Promise.all([shop?.dispose(), bank?.dispose(), remote?.close()]));

async function refundAtItsGate(order) {
  const { id } = await shop.begin("refund", { order });
  const gate = await until("the bank's gate", async () => (await bank.ok("GET", "/v1/approvals")).approvals[0]);
  return { id, gate };
}

test("two deployments delegate to each other, and a crash of both starts no second task", async () => {
  const { id, gate } = await refundAtItsGate("A1");
  await Promise.all([shop.crash(), bank.crash()]);
  await bank.answer(gate, { decision: "approve" });
  const { output, steps } = await shop.ended(id);
  expect([output, steps.ask.attempt]).toEqual([{ paid: { order: "A1", amount: 900 }, by: "ops" }, 1]);
  expect([await bank.runsOf("refund"), await shop.runsOf("price")]).toMatchObject([[{ principal: "trusted" }], [{}]]);
});

test("a denial at the peer fails the step, and a cancelled run cancels its task there", async () => {
  const denied = await refundAtItsGate("A2");
  await bank.answer(denied.gate, { decision: "deny" });
  expect((await shop.ended(denied.id)).error).toMatch(/ended as rejected: .*denied/);
  expect((await shop.run("lost")).error).toContain('there is no op "refnud"; did you mean "refund"?');

  const { id, gate } = await refundAtItsGate("A3");
  await shop.ok("POST", `/v1/runs/${id}/cancel`, {});
  expect((await bank.ended(gate.run)).status).toBe("cancelled");
});

test("a plain objective is answered by the peer's agent, and a message step by the deployment's own", async () => {
  expect((await shop.run("chat")).output).toEqual(["mock-llm done", "mock-llm done"]);
  expect(await bank.runsOf("stepwell.turn")).toMatchObject([{ principal: "trusted", status: "completed" }]);
});

test("an emitted event reaches the peer as a command", async () => {
  const { steps } = await shop.run("sell");
  const [{ id }] = await bank.runsOf("mirror");
  expect((await bank.ended(id)).output).toMatchObject({ ...steps.sold.output, data: 5 });
});

const ASK = { kind: "a2a.delegate", peer: "p", objective: "Count", output_contract: "a number" };
const asking = (peer) => step(settingsOf({ a2a: { peers: [{ name: "p", ...peer }] } }), ASK);
const answering = (result) => (response, call) =>
  response.end(`{"jsonrpc": "2.0", "id": ${JSON.parse(call.raw).id}, "result": ${result}}`);
const saying = (data) => answering(`{"message": {"messageId": "m", "parts": [{"data": ${data}}]}}`);

test("a dead peer, or one that does not speak A2A, fails the step and is named", async () => {
  const faults = [
    [`http://127.0.0.1:${await freePort()}`, "ECONNREFUSED"],
    [remote.on("/page", (response) => response.writeHead(502).end("<html>")), "HTTP status 502 and no JSON-RPC result"],
    [remote.on("/empty", answering("{}")), "missing payload"],
    [remote.on("/bare", answering('{"task": {}}')), "no id or no status"],
    [remote.on("/moved", (response) => response.writeHead(307, { location: bank.url }).end()), "redirects"],
    [bank.url, "error -31401"],
  ];
  for (const [endpoint, cause] of faults)
    expect((await asking({ endpoint })).error).toMatch(new RegExp(`peer "p".*${cause}`));
});

test("a peer that never answers a reading is given up on, though garbage is collected meanwhile", async () => {
  const { timeout } = AbortSignal;
  AbortSignal.timeout = (ms) => timeout(Math.min(ms, 500));
  onTestFinished(() => void Object.assign(AbortSignal, { timeout }));
  setFlagsFromString("--expose-gc");
  const endpoint = remote.on("/silent", () => runInNewContext("gc")());
  const call = { type: "a2a", peer: "p", op: "get", task: "t" };
  const result = await perform({ call, timeoutMs: 10_000 }, settingsOf({ a2a: { peers: [{ name: "p", endpoint }] } }));
  expect(result.error).toBe('the call failed: peer "p": no answer within 30s');
});

test("a peer's card chooses the version and the path, but never the host", async () => {
  const skills = { capabilities: {}, skills: [], defaultInputModes: [], defaultOutputModes: [] };
  const card = {
    name: "old",
    description: "",
    version: "1",
    protocolVersion: "0.3.0",
    url: `${bank.url}/rpc`,
    ...skills,
  };
  remote.on("/.well-known/agent-card.json", (response) => response.end(JSON.stringify(card)));
  remote.on(
    "/rpc",
    answering('{"kind": "message", "role": "agent", "messageId": "m", "parts": [{"kind": "text", "text": "3"}]}'),
  );
  expect((await asking({ endpoint: remote.url })).output).toBe(3);
  expect(JSON.parse(remote.callsTo("/rpc")[0].raw)).toMatchObject({
    method: "message/send",
    params: { message: { parts: [{ text: "Count" }, { text: "Required output: a number" }] } },
  });
});

test("a peer's OAuth token is masked in its reply, and a 19-digit number keeps its digits", async () => {
  process.env.CLIENT_SECRET = CLIENT.secret;
  const endpoint = remote.on("/echo", (response, call) =>
    saying(`["${call.headers.authorization}", 1234567890123456789]`)(response, call),
  );
  const auth = { kind: "oauth2", ...oauthOn(remote, "peer").connector.auth.oauth2 };
  expect((await asking({ endpoint, auth })).output).toEqual(["Bearer ***", "1234567890123456789"]);
});

test("a peer's client certificate, and a name that is used twice, are refused", async () => {
  const peer = { name: "p", endpoint: remote.url };
  expect(await faultsOf({ a2a: { peers: [{ ...peer, client_cert: "c.pem" }] } })).toEqual([
    expect.stringContaining("client_cert is not supported"),
  ]);
  expect(await faultsOf({ a2a: { peers: [peer, peer] } })).toEqual([expect.stringContaining("defined twice")]);
});
