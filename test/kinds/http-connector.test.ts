import { expect, test } from "vitest";
import { around, begin, EPOCH, errorsOf, failureOf, play, recordOf, requestsOf } from "../support/virtual.ts";

const http = (fields = {}) => ({ kind: "http", connector: "crm", ...fields });

test.each([
  [{}, ""],
  [{ query: { a: 1 } }, "?a=1"],
  [{ url: "/users/{{ inputs.id }}?b={{ inputs.id }}", query: { a: 1 } }, "/users/a%3Fb/c?b=a%3Fb%2Fc&a=1"],
  [{ url: "{{ inputs.id }}/items" }, "a%3Fb/c/items"],
  [{ url: "{{ inputs.next }}" }, "users?page=2"],
  [{ url: "{{ inputs.number }}" }, "7"],
])("%j asks the connector for %j", async (fields, url) => {
  const { run } = await play(around(http(fields)), { inputs: { id: "a?b/c", next: "users?page=2", number: 7 } });
  expect(requestsOf(run)[0].call).toMatchObject({ connector: "crm", url });
});

test.each(["users/{{ inputs.id }}", "{{ inputs.id }}"])("a value cannot climb out of %j", async (url) => {
  expect(await failureOf(http({ url }), { id: "../admin" })).toMatch(/"\.\." segment|cannot leave/);
});

test.each([
  [{ connector: "crn" }, 'the configuration has no connector "crn"; did you mean "crm"?'],
  [{ connector: "{{ inputs.name }}", url: "x" }, "connector"],
  [{ url: "https://example.com/{{ inputs.id }}" }, "url is relative to its base_url"],
  [{ url: "%2e%2e/admin" }, "cannot leave the connector's base_url"],
  [{ allow_private: true }, "allow_private belongs to the connector"],
  [{ headers: { host: "example.com" } }, "cannot set Host"],
  [{ json: 1, body: "x" }, "exclude each other"],
])("%j does not load", (fields, message) => {
  expect(errorsOf(around(http(fields)), { connectors: ["crm"] })).toContainEqual(expect.stringContaining(message));
});

test("a workflow by itself may name any connector", () => {
  expect(errorsOf(around(http({ rate: "1/s", breaker: { failures: 1, cooldown: "1s" } })))).toEqual([]);
});

const lackingFor =
  (ms) =>
  ({ call }, now) => ({
    result:
      now < EPOCH + ms
        ? { type: "error", error: "no connector", final: true, unsent: call }
        : { type: "reply", value: { status: 200, headers: {}, body: "" } },
  });

test("a call that no replica can make yet is sent again as it was, using no attempt and none of its timeout", async () => {
  const step = http({ method: "POST", body: "{{ env.ts }}", timeout: "5s", on_replay: "fail" });
  const { run } = await begin(around(step), { answer: lackingFor(280_000) });
  await run.runFor(60_000);
  expect(recordOf(run)).toMatchObject({ status: "suspended", steps: { it: { error: "no connector" } } });
  await run.runUntil();
  expect(recordOf(run).steps.it).toMatchObject({ status: "done", attempt: 1, error: undefined });
  const [first, last] = [requestsOf(run)[0], requestsOf(run).at(-1)];
  expect([last.call, last.timeoutMs, last.atMostOnce]).toEqual([first.call, 5000, true]);
});

test("after five minutes it fails for good", async () => {
  const { steps, elapsedMs } = await play(around(http({ retry: { max: 3 } })), { answer: lackingFor(Infinity) });
  expect([steps.it, elapsedMs]).toMatchObject([{ status: "failed", error: "no connector", attempt: 1 }, 300_000]);
});
