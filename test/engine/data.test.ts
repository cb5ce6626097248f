import fc from "fast-check";
import { expect, test } from "vitest";
import { Data, emptyLog } from "../../src/engine/data.ts";

const scalar = fc.oneof(
  fc.constantFrom(-0, Number.NaN, Number.POSITIVE_INFINITY, "\ud800", null),
  fc.double(),
  fc.string(),
);
const values = fc.oneof(scalar, fc.array(scalar), fc.jsonValue({ maxDepth: 2 }));

test("a value is the same before a save as after it, and no later change to a list reaches it", () => {
  const holds = fc.property(values, (value) => {
    const data = new Data(() => expect.unreachable(), 65_536);
    const saved = JSON.parse(JSON.stringify(value));
    const log = emptyLog();
    const stored = data.store(value, 65_536);
    data.append(log, value);
    data.append(log, value);
    if (Array.isArray(value)) value.push("later");
    expect([data.read(stored), ...data.entries(log)]).toEqual([saved, saved, saved]);
  });
  fc.assert(holds, { seed: 7, numRuns: 300 });
});
