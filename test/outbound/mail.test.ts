import { afterAll, beforeAll, expect, test } from "vitest";
import { perform } from "../../src/outbound/perform.ts";
import { SMTP_PASSWORD, Smtp } from "../support/smtp.ts";

let smtp: Smtp;
beforeAll(async () => {
  smtp = await Smtp.start();
});
afterAll(() => smtp.close());

const from = { name: "Flows", address: "flows@example.com" };

function send(to, { url = smtp.url, email = { url: [url], from }, timeoutMs = 30_000, name = "", ...fields } = {}) {
  const call = {
    type: "mail",
    id: "k1",
    to: [to].flat().map((address) => ({ name, address })),
    subject: "s",
    ...fields,
  };
  return perform({ call, timeoutMs }, { directory: ".", email });
}

test("a mail arrives whole, under its id", async () => {
  const content = { subject: "Grüße", text: "one\n.\ntwo", html: "<p>é</p>" };
  const result = await send(["a@x.io", "b@x.io"], content);
  expect(result.value).toEqual({ message_id: "<k1@example.com>", accepted: ["a@x.io", "b@x.io"] });
  expect(smtp.mailsTo("a@x.io")).toMatchObject([{ ...content, from, messageId: "<k1@example.com>" }]);
});

test("a recipient's name stays a name", async () => {
  const name = 'x", other@x.io, "y';
  await send("named@x.io", { name });
  const [{ to, headers }] = smtp.mailsTo("named@x.io");
  expect([to, headers.get("to").value]).toEqual([["named@x.io"], [{ name, address: "named@x.io" }]]);
});

test.each([
  ["recipient", 550, true],
  ["recipient", 450, false],
  ["data", 554, true],
  ["data", 451, false],
])("a refusal of the %s with %i is final: %s", async (stage, code, final) => {
  smtp.refuse(stage, `${code}@x.io`, code);
  expect(await send(`${code}@x.io`)).toEqual({
    type: "error",
    error: expect.stringContaining(`${code} refused`),
    final,
  });
});

test("a mail that some recipients get is sent, and names the others", async () => {
  smtp.refuse("recipient", "gone@x.io", 550);
  expect((await send(["here@x.io", "gone@x.io"])).value).toMatchObject({
    accepted: ["here@x.io"],
    rejected: ["gone@x.io"],
  });
});

test("a password that the server repeats is masked", async () => {
  const result = await send("a@x.io", { url: smtp.url.replace("7f3a", "0000") });
  expect(result).toEqual({
    type: "error",
    error: "the call failed: Invalid login: 535 wrong password ***",
    final: true,
  });
});

test.each([SMTP_PASSWORD, "25/x", "25#x", "25?x"])(
  "the unencoded password %j is explained, not shown",
  async (password) => {
    const { error, final } = await send("a@x.io", { url: smtp.url.replace(/:mail.*@/, `:${password}@`) });
    expect([error.includes(password), error, final]).toEqual([false, expect.stringContaining("percent-encoded"), true]);
  },
);

test("with requireTLS, nothing goes to a server that offers no TLS", async () => {
  const { error } = await send("plain@x.io", { url: `${smtp.url}?requireTLS=true` });
  expect([error, smtp.mailsTo("plain@x.io")]).toEqual([expect.stringContaining("STARTTLS"), []]);
});

test("a server that does not answer runs into the timeout", async () => {
  const release = smtp.hold("slow@x.io");
  expect(await send("slow@x.io", { timeoutMs: 300 })).toMatchObject({ timedOut: true });
  release();
});

test("without a server, the error names the key", async () => {
  expect((await send("a@x.io", { email: null })).error).toContain("the configuration has no email key");
});
