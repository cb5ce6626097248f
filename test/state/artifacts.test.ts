import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { viewOf } from "../../src/engine/view.ts";
import { MIB } from "../../src/values/limits.ts";
import { around, errorsOf, failureOf, flow, play, recordOf } from "../support/virtual.ts";
import { DAY, deployment } from "./deployment.ts";

async function artifacts() {
  const deployed = await deployment();
  const step = async (fields, principal = undefined) => {
    const { output, error } = recordOf(await deployed.start(around(`{kind: ${fields}}`), { principal }));
    return error ?? output;
  };
  return { ...deployed, step };
}

test.each([
  ["content: é", "é", "é", "text/plain"],
  ["content: {a: 1}", { a: 1 }, '{"a":1}', "application/json"],
  ["content: '', mime: 'text/csv; header=present'", "", "", "text/csv; header=present"],
  ["from_step: start", { requested_by: null }, '{"requested_by":null}', "application/json"],
])("an artifact made with {%s} comes back as it was, until it is deleted", async (fields, content, text, mime) => {
  const { step, kept } = await artifacts();
  const made = await step(`artifact.create, name: a.txt, ${fields}`);
  const sha256 = createHash("sha256").update(text).digest("hex");
  expect(made).toEqual({ id: expect.stringMatching(/^art_/), name: "a.txt", size: Buffer.byteLength(text), sha256 });
  expect(await step(`artifact.get, id: ${made.id}`)).toEqual({ ...made, mime, content });
  for (const ok of [true, false]) expect(await step(`artifact.delete, id: ${made.id}`)).toEqual({ ok });
  expect(await step(`artifact.get, id: ${made.id}`)).toContain("there is no artifact");
  expect(kept("Artifact/")).toEqual([]);
});

test.each([
  ["alice", false, "alice", true],
  ["alice", false, "bob", false],
  ["alice", false, undefined, true],
  ["alice", true, undefined, false],
  [undefined, true, undefined, true],
  [undefined, false, "bob", false],
])("one of %s's (sensitive: %s) is open to a run of %s's: %s", async (owner, sensitive, asker, isOpen) => {
  const { step } = await artifacts();
  const { id } = await step(`artifact.create, name: a, content: a, sensitive: ${sensitive}`, owner);
  expect((await step(`artifact.get, id: ${id}`, asker)).id).toBe(isOpen ? id : undefined);
  expect(await step(`artifact.delete, id: ${id}`, asker)).toEqual({ ok: isOpen });
});

test("later steps read a sensitive artifact, and neither the record nor the history shows it", async () => {
  const { run, output, steps } = await play(
    flow(`
      make: {kind: artifact.create, depends_on: start, name: a, content: salaries, sensitive: true}
      read: {kind: artifact.get, depends_on: make, id: "{{ steps.make.output.id }}"}
      each:
        kind: foreach
        depends_on: read
        over: [1]
        body:
          steps:
            read: {kind: artifact.get, id: "{{ steps.make.output.id }}"}
            count: {kind: assign, depends_on: read, value: "CEL: size(steps.read.output.content)"}
      done: {kind: finish, depends_on: each, output: "CEL: steps.each.output + [size(steps.read.output.content)]"}`),
  );
  expect([output, steps.read.output.content]).toEqual([[8, 8], "[sensitive]"]);
  // A trace is what a retry goes on from. test/retrying/served.test.ts holds that no reader gets it.
  const shown = run.history.map((entry) => ({ ...entry, trace: undefined }));
  expect(JSON.stringify([viewOf(run.state), shown])).not.toContain("salaries");
});

test("an artifact lives until retention.runs after its run has ended, however long that takes", async () => {
  const { simulation, start, world, kept } = await artifacts();
  simulation.settings.retentionMs = 10 * DAY;
  await start(
    flow(`
      make: {kind: artifact.create, depends_on: start, name: a, content: a}
      nap: {kind: sleep, depends_on: make, duration: 25d}
      done: {kind: finish, depends_on: nap}`),
  );
  await world.runFor(35 * DAY - 1);
  expect(kept("Artifact/")).toContain("content");
  await world.runFor(1);
  expect([kept("Artifact/"), await world.step()]).toEqual([[], false]);
});

test("deleting an artifact takes its timer along", async () => {
  const { simulation, step, world } = await artifacts();
  simulation.settings.retentionMs = DAY;
  await step(`artifact.delete, id: ${(await step("artifact.create, name: a, content: a")).id}`);
  expect(await world.step()).toBe(false);
});

test.each([
  ["name: a, content: 'é{{ inputs.text }}'", "x".repeat(16 * MIB - 1), "the content is over the limit of 16 MiB"],
  ["name: a, content: '{{ inputs.text }}'", "\0".repeat(5 * MIB), "as JSON, the content is over the limit"],
  ["name: '{{ inputs.text }}', content: a", "a\r\nSet-Cookie: b", "cannot hold a line break"],
  ["name: a, content: a, mime: '{{ inputs.text }}'", "text/html\r\nA: b", "must be a media type"],
  ["name: a, from_step: done", "", 'from_step names "done", which has not ended'],
  ["name: a, from_step: strat", "", 'did you mean "start"?'],
])("artifact.create with {%s} fails", async (fields, text, error) =>
  expect(await failureOf(`{kind: artifact.create, ${fields}}`, { text })).toContain(error),
);

test.each([
  ["artifact.create, name: a", 'requires field "content" or "from_step"'],
  ["artifact.create, name: a, content: a, from_step: start", "exclude each other"],
  ["artifact.get, id: '{{ inputs.id }}', cache: {}", "cache would hand one principal's artifact"],
  ["artifact.get, id: report", "is not the id of an artifact"],
])("{kind: %s} is refused at load", (fields, message) =>
  expect(errorsOf(around(`{kind: ${fields}}`))).toEqual([expect.stringContaining(message)]),
);
