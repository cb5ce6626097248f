import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { workflowJsonSchema } from "../../src/language/published-schema.ts";
import { around, errorsOf, play } from "../support/virtual.ts";

const fitsSchema = new Ajv2020({ strictTypes: false }).compile(workflowJsonSchema());

test("a wait on a deadline ends done when its timeout passes", async () => {
  const document = around("{kind: wait, on: deadline, timeout: '{{ inputs.after }}'}");
  expect(fitsSchema(document)).toBe(true);
  const { output, steps, elapsedMs } = await play(document, { inputs: { after: "3w" } });
  expect([output, steps.it.status, elapsedMs]).toEqual([{ waited_ms: 1_814_400_000 }, "done", 1_814_400_000]);
});

test.each([
  ["", 'kind "wait" requires field "on"'],
  ["on: '{{ inputs.on }}'", "so it cannot be templated"],
  ["on: 'CEL: inputs.on'", "so it cannot be templated"],
  ["on: dedline, timeout: 1s", 'did you mean "deadline"?'],
  ["on: [deadline]", "on must be one of"],
  ["on: resource, server: a, uri: b", "wait {on: resource} is not supported by this version"],
  ["on: deadline", 'kind "wait" with on: deadline requires field "timeout"'],
  ["on: deadline, timeout: 1s, signal: go", 'unknown field "signal" for kind "wait" with on: deadline'],
  ["on: deadline, timeout: 1s, on_timeout: done", "on_timeout is never taken"],
])("the loader and the schema refuse a wait with {%s}", (fields, message) => {
  const document = around(`{kind: wait, ${fields}}`);
  expect(errorsOf(document)).toEqual([expect.stringContaining(message)]);
  expect(fitsSchema(document)).toBe(false);
});
