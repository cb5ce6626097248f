import { describe, expect, test } from "vitest";
import { compileWorkflow } from "../../src/language/workflow.ts";
import { around, mailsOf, play } from "../support/virtual.ts";

const notify = (fields = {}) => around({ kind: "notify", to: "ada@example.com", subject: "Hello", ...fields });

async function mailed(fields, inputs = {}) {
  const { run, error } = await play(notify(fields), { inputs });
  expect(error).toBeNull();
  return mailsOf(run)[0];
}

test("the output is the server's receipt", async () => {
  const { output, run } = await play(notify({ text: "Hi {{ inputs.who }}", channel: "Email" }), {
    inputs: { who: "<b>" },
  });
  const [{ id, text }] = mailsOf(run);
  expect([text, output]).toEqual(["Hi <b>", { message_id: `<${id}@stub.test>`, accepted: ["ada@example.com"] }]);
});

test("a server that hangs meets the timeout, and then the breaker", async () => {
  const document = notify({ timeout: "5s", retry: { max: 1 }, breaker: { failures: 1, cooldown: "1h" } });
  const { run, steps } = await play(document, { answer: () => ({ result: { type: "interrupted" }, delayMs: 60_000 }) });
  expect([mailsOf(run).length, steps.it.attempt]).toEqual([1, 2]);
  expect(steps.it.error).toMatch(/^breaker open/);
});

describe("recipients", () => {
  const inputs = { one: " b@x.io ", many: ["b@x.io", "c@x.io"], name: "Doe, Jo", none: null };

  test.each([
    [
      ["a@x.io", "{{ inputs.one }}", "{{ inputs.none }}"],
      ["a@x.io", "b@x.io"],
    ],
    ["a@x.io, {{ inputs.one }}; Cy <c@x.io>,", ["a@x.io", "b@x.io", "Cy c@x.io"]],
    ["{{ inputs.many }}", ["b@x.io", "c@x.io"]],
    ["{{ inputs.name }} <a@x.io>", ["Doe, Jo a@x.io"]],
    ['"Roe, Al" <a@x.io>, o\'hara+é@bücher.example', ["Roe, Al a@x.io", "o'hara+é@bücher.example"]],
  ])("are read from %j", async (to, expected) => {
    const mail = await mailed({ to }, inputs);
    expect(mail.to.map(({ name, address }) => `${name} ${address}`.trim())).toEqual(expected);
  });

  test.each([
    "a@x.io, b@x.io",
    "a@x.io; b@x.io",
    "a@x.io b@x.io",
    "a@x.io\r\nBcc: b@x.io",
    "A <a@x.io>, B <b@x.io>",
    "a@x.io, B <b@x.io>",
    "team: a@x.io, b@x.io;",
  ])("a value such as %j adds none", async (text) => {
    for (const to of ["{{ inputs.text }}", "c@x.io, {{ inputs.text }}"]) {
      const { run, error } = await play(notify({ to }), { inputs: { text } });
      expect([mailsOf(run), error]).toEqual([[], expect.stringContaining("is not one email address")]);
    }
  });
});

test.each([
  [{ to: "" }, "the mail has no recipient"],
  [{ to: "CEL: []" }, "the mail has no recipient"],
  [{ to: "ada" }, '"ada" is not one email address'],
  [{ to: Array(101).fill("a@x.io") }, "over the limit of 100 recipients"],
  [{ channel: "slack" }, 'channel "slack" is not supported'],
])("a mail that could never be sent is not retried (%#)", async (fields, message) => {
  const { error, steps, run } = await play(notify({ ...fields, retry: { max: 3 } }));
  expect([error, steps.it.attempt, mailsOf(run)]).toEqual([expect.stringContaining(message), 1, []]);
});

test.each([
  ['<p title="{{ inputs.x }}">${ inputs.x }</p>', '<p title="#">#</p>'],
  ["{{ inputs.x }}", "#"],
  ["CEL: inputs.x", "#"],
])("values in the html %j are escaped", async (html, expected) => {
  const mail = await mailed({ html }, { x: `<a href="x">'&` });
  expect(mail.html).toBe(expected.replaceAll("#", "&lt;a href=&quot;x&quot;&gt;&#39;&amp;"));
});

test("a subject is one line", async () => {
  expect((await mailed({ subject: "{{ inputs.x }}" }, { x: "Hi\r\nBcc: b@x.io\n" })).subject).toBe("Hi Bcc: b@x.io");
});

test("each attempt has the same id, and each run another", async () => {
  const answer = () => ({ result: { type: "error", error: "451" } });
  const idsOf = async (id) =>
    mailsOf((await play(notify({ retry: { max: 1 } }), { answer, id })).run).map(({ id }) => id);
  const [[first, second], [other]] = [await idsOf("a"), await idsOf("b")];
  expect(second).toBe(first);
  expect(other).not.toBe(first);
});

test("a configuration without email is warned of", () => {
  const warnings = (policy) => compileWorkflow(notify(), policy).problems.map(({ severity }) => severity);
  expect([warnings({ email: false }), warnings({ email: true }), warnings({})]).toEqual([["warning"], [], []]);
});
