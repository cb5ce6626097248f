import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CLIENT, oauthOn } from "../support/oauth.ts";
import { Remote } from "../support/remote.ts";
import { atRest, sql } from "../support/restate.ts";
import { SMTP_PASSWORD, Smtp } from "../support/smtp.ts";
import { chain, type Served, serve, until } from "../support/stepwell.ts";

const HOOK_PATH = "/hook/k9Xw2hQ7pLm4vZ8r";
const PLAIN = "plain-52be07c4";

let served: Served;
let remote: Remote;
let smtp: Smtp;
let oauth: ReturnType<typeof oauthOn>;
let config: { email: object; connectors: object };

beforeAll(async () => {
  [remote, smtp] = await Promise.all([Remote.start(), Smtp.start()]);
  oauth = oauthOn(remote, "crm");
  const hook = { base_url: "{{secret:HOOK_URL}}", allow_private: true };
  config = { email: smtp.email, connectors: { crm: oauth.connector, hook, spare: { ...hook, base_url: remote.url } } };
  const env = {
    ...smtp.env,
    CLIENT_SECRET: CLIENT.secret,
    HOOK_URL: remote.url + HOOK_PATH,
    // Compression would hide a secret from the search.
    RESTATE_ROCKSDB_DISABLE_WAL_COMPRESSION: "true",
    RESTATE_ROCKSDB_DISABLE_L0_L1_COMPRESSION: "true",
  };
  served = await serve(config, { env });
});
afterAll(() => Promise.all([served?.dispose(), remote?.close(), smtp?.close()]));

async function begin(name, step) {
  await served.define(name, chain({ it: step }, "{{ steps.it.output }}"));
  return (await served.begin(name)).id;
}
const run = async (name, step) => served.ended(await begin(name, step));

async function historyOf(id) {
  const { text } = await served.call("GET", `/v1/runs/${id}/events`);
  return [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
}

describe.concurrent("on a real server", () => {
  test("a mail that is put off is sent again under the same Message-ID", async () => {
    smtp.refuse("data", "later@x.io", 451);
    const { output } = await run("later", { kind: "notify", to: "later@x.io", subject: PLAIN, retry: { max: 2 } });
    expect(smtp.mailsTo("later@x.io")).toMatchObject(
      [false, true].map((accepted) => ({ accepted, messageId: output.message_id })),
    );
  });

  test("a mail that is refused for good is not", async () => {
    smtp.refuse("recipient", "nobody@x.io", 550);
    const { steps } = await run("nobody", { kind: "notify", to: "nobody@x.io", subject: "s", retry: { max: 2 } });
    expect(steps.it).toMatchObject({ status: "failed", attempt: 1, error: expect.stringContaining("550") });
  });

  test("a gate whose mail is refused is decided all the same, and its history tells", async () => {
    smtp.refuse("recipient", "left@x.io", 550);
    const id = await begin("left", {
      kind: "approval",
      question: "Q",
      notify: { to: "left@x.io", remind_every: "1s" },
    });
    await smtp.received("left@x.io");
    await served.answer(await served.gateAt(id, "it"), { decision: "approve" });
    expect((await served.ended(id)).status).toBe("completed");
    expect(await historyOf(id)).toContainEqual(
      expect.objectContaining({ type: "gate.mail_failed", reminder: 0, error: expect.stringContaining("550") }),
    );
    expect((await atRest(served, id)).map(({ handler }) => handler)).toEqual([]);
  });

  test("a connector gives its credentials to the call, and none to the run", async () => {
    const [me, hook] = await Promise.all([
      run("me", { kind: "http", connector: "crm", url: "me" }),
      run("hook", { kind: "http", connector: "hook", method: "POST", json: { text: "hi" } }),
    ]);
    expect([me.output.body, hook.output.json]).toMatchObject(["Bearer ***", { path: "***", body: { text: "hi" } }]);
  });

  test("a workflow that names an unknown connector is refused", async () => {
    const { status, text } = await served.call(
      "PUT",
      "/v1/workflows/typo",
      chain({ it: { kind: "http", connector: "crn" } }),
    );
    expect([status, text]).toEqual([422, expect.stringContaining("has no connector")]);
  });

  test("an expired cache entry is deleted", async () => {
    await run("brief", remote.post("/brief", { cache: { ttl: "100ms" } }));
    const query = "SELECT key FROM state WHERE service_name = 'StepwellCache' AND service_key LIKE 'brief/%'";
    await until("the entry to go", async () => !(await sql(served, query)).length);
    await served.run("brief");
    expect(remote.callsTo("/brief").length).toBe(2);
  });
});

test("caches, breakers, tokens, mails and reminders live through a SIGKILL", { timeout: 180_000 }, async () => {
  const release = smtp.hold("held@x.io");
  const pacedFrom = Date.now();
  await Promise.all([
    run("cached", remote.post("/cached", { cache: {} })),
    run("broken", remote.post("/broken?status=503", { breaker: { failures: 1, cooldown: "1h" } })),
    run("hourly", remote.post("/hourly", { rate: "1/1h" })),
    run("paced", remote.post("/paced", { rate: "1/3s" })),
  ]);
  const gate = { kind: "approval", question: "Pay?" };
  const [hourly, daily, often, held, unsent] = await Promise.all([
    served.begin("hourly").then(({ id }) => id),
    begin("daily", { ...gate, notify: { to: "daily@x.io", remind_every: "1d" } }),
    begin("often", { ...gate, notify: { to: "often@x.io", remind_every: "2s" } }),
    begin("held", { kind: "notify", to: "held@x.io", subject: "s" }),
    served
      .define("unsent", chain({ gate, it: { kind: "http", connector: "spare", url: "spare" } }))
      .then(() => served.begin("unsent")),
  ]);
  const [{ text }] = await Promise.all(["daily", "often", "held"].map((who) => smtp.received(`${who}@x.io`)));
  expect(text).toContain((await served.get(daily)).steps.it.url);
  const alarmsOf = (id) =>
    until(`the alarm of ${id}`, () => atRest(served, id).then((all) => all.length && all.map(({ due }) => due)));
  const alarms = [await alarmsOf(hourly), await alarmsOf(daily)];
  const { id: paced } = await served.begin("paced");

  await served.kill();
  release();
  const reminded = smtp.mailsTo("often@x.io").length;
  served.configure({ ...config, connectors: { ...config.connectors, spare: undefined } });
  await served.start();

  expect([await alarmsOf(hourly), await alarmsOf(daily)]).toEqual(alarms);
  expect((await served.run("cached")).status).toBe("completed");
  expect((await served.run("broken")).steps.it.error).toMatch(/^breaker open/);
  expect((await served.ended(paced)).steps.it).toMatchObject({ status: "done", attempt: 1 });
  expect(remote.callsTo("/paced")[1].at).toBeGreaterThanOrEqual(pacedFrom + 3000);
  expect(new Set(remote.callsTo("/paced").map(({ key }) => key)).size).toBe(2);
  expect(["/cached", "/broken", "/hourly"].map((path) => remote.callsTo(path).length)).toEqual([1, 1, 1]);

  const { output } = await served.ended(held);
  expect(smtp.mailsTo("held@x.io").map(({ messageId }) => messageId)).toEqual(Array(2).fill(output.message_id));
  expect(smtp.mailsTo("daily@x.io").length).toBe(1);
  expect((await smtp.received("often@x.io", reminded + 2)).subject).toBe("Reminder: Approval needed: Pay?");
  await served.answer(await served.gateAt(often, "it"), { decision: "deny" });

  // The connector has gone with the restart, and comes back with a reload.
  await served.answer(await served.gateAt(unsent.id, "gate"), { decision: "approve" });
  await until("the call to wait", async () => (await served.get(unsent.id)).steps.it.error?.includes("no connector"));
  served.configure(config);
  served.child.kill("SIGHUP");
  expect((await served.ended(unsent.id)).steps.it).toMatchObject({ status: "done", attempt: 1, error: null });
  expect(remote.callsTo("/spare").length).toBe(1);
});

test("no password, token or secret URL is in Restate's files or in the log", async () => {
  await served.kill();
  const files = readdirSync(served.dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const contents = [...files.map((file) => readFileSync(join(file.parentPath, file.name))), Buffer.from(served.log)];
  const isThere = (text) => contents.some((content) => content.includes(text));
  const secrets = [SMTP_PASSWORD, CLIENT.secret, HOOK_PATH, ...oauth.valid];
  expect([PLAIN, ...secrets, ...secrets.map(encodeURIComponent)].filter(isThere)).toEqual([PLAIN]);
});
