import { expect, test } from "vitest";
import { Attempt } from "../../src/outbound/attempt.ts";

test("a signal tells of the first abort, whether it was made before that or after", () => {
  const [early, late] = [new Attempt(), new Attempt()];
  const { signal } = early;
  expect(signal.aborted).toBe(false);
  for (const attempt of [early, late]) for (const reason of ["first", "second"]) attempt.abort(reason);
  expect([signal, late.signal, early, late].map(({ aborted, reason }) => aborted && reason)).toEqual(
    Array(4).fill("first"),
  );
});

test("a listener hears of an abort once, unless it has been removed", () => {
  const attempt = new Attempt();
  const heard = [];
  const [leaving, staying] = ["leaving", "staying"].map((name) => () => {
    attempt.removeEventListener("abort", leaving);
    heard.push(name);
  });
  const removed = () => heard.push("removed");
  for (const listener of [leaving, removed, staying]) attempt.addEventListener("abort", listener);
  attempt.removeEventListener("abort", removed);
  attempt.abort();
  attempt.abort();
  expect(heard).toEqual(["leaving", "staying"]);
});
