import { readFileSync } from "node:fs";
import fc from "fast-check";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { Draft } from "../../src/console/pages/designer/document/draft.ts";
import {
  addStep,
  connect,
  disconnect,
  interpose,
  removeStep,
  renameBranch,
  renameStep,
} from "../../src/console/pages/designer/document/edits.ts";
import { pin, unpin } from "../../src/console/pages/designer/document/positions.ts";
import { outlineIn, scopeOf, TOP } from "../../src/console/pages/designer/document/scopes.ts";
import { put } from "../../src/console/pages/designer/document/values.ts";
import { Source } from "../../src/language/source.ts";

const edited = (text, edit) => {
  const draft = Draft.opened(text);
  return draft.with(edit(draft.value)).text;
};

const WRITTEN = `# Refunds, as finance wants them.
name:   refund      # aligned
description: >
  Folded over
  two lines.

steps:
    start: {kind: manual}   # by hand

    # Someone must look.
    gate:
        kind: approval
        depends_on: start   # only this
        question: 'Refund?'
        details: {big: 12345678901234567890, hex: 0x1F}
        on_error: "goto:done"
    done: {kind: finish, depends_on: [gate], output: "{{ steps.gate.output }} {{ steps.gate_2.output }}"}
# The end.
`;

test("an edit changes its own line, and no other byte", () => {
  expect(edited(WRITTEN, (value) => put(value, ["steps", "gate", "question"], "Pay?"))).toBe(
    WRITTEN.replace("Refund?", "Pay?"),
  );
  expect(edited(WRITTEN, (value) => unpin(value, TOP))).toBe(WRITTEN);
});

test("a renamed step keeps its place and its comments, and its links and readings follow it", () => {
  expect(edited(WRITTEN, (value) => renameStep(value, TOP, "gate", "signoff"))).toBe(
    WRITTEN.replaceAll(/\bgate\b/g, "signoff"),
  );
  expect(edited(WRITTEN, (value) => renameStep(value, TOP, "done", "end"))).toBe(WRITTEN.replaceAll("done", "end"));
});

test("a removed step takes along its links and its own comments, and no others", () => {
  const text = edited(WRITTEN, (value) => removeStep(value, TOP, "gate"));
  expect(text.match(/#.*/g)).toEqual(["# Refunds, as finance wants them.", "# aligned", "# by hand", "# The end."]);
  expect(Draft.ofText(text).value.steps.done).not.toHaveProperty("depends_on");
});

const SHARED = `name: shared
steps:
  a: &call
    kind: http # the usual
    url: https://example.com
    retry: &patient {max: 3}
  b:
    <<: *call
    method: POST
  c: *call
  d: {kind: http, url: x, retry: *patient}
`;

test.each([
  ["an anchored value", ["steps", "a", "retry", "max"], 9],
  ["an anchored step that is removed", ["steps", "a"], undefined],
  ["a merged field", ["steps", "b", "url"], "y"],
  ["a merged field that is removed", ["steps", "b", "retry"], undefined],
  ["an alias", ["steps", "c", "url"], "y"],
])("an edit to %s changes that one step", (_, path, value) => {
  const text = edited(SHARED, (document) => put(document, path, value));
  expect(new Source("x", text).value).toEqual(put(Draft.ofText(SHARED).value, path, value));
});

test("anchors that an edit does not reach stay anchors", () => {
  expect(edited(SHARED, (value) => put(value, ["steps", "b", "method"], "PUT"))).toBe(SHARED.replace("POST", "PUT"));
});

test("a link from a branch is a case, and a step put into it keeps the condition", () => {
  const steps = { pick: { kind: "branch", cases: [{ when: "true" }] }, a: { kind: "noop" }, b: { kind: "noop" } };
  const linked = connect({ steps }, TOP, { from: "pick", to: "a" });
  expect(interpose(linked, TOP, { from: "pick", to: "a" }, "b").steps).toEqual({
    pick: { kind: "branch", cases: [{ when: "true", goto: "b" }] },
    a: { kind: "noop", depends_on: "b" },
    b: { kind: "noop" },
  });
  expect(disconnect(linked, TOP, { from: "pick", to: "a" }).steps.pick).toEqual({ kind: "branch" });
});

test("positions follow a renamed holder or branch, and a body's own step hides the outer one from a rename", () => {
  const reads = { kind: "assign", value: "CEL: steps.x.output" };
  const branches = { one: { steps: { x: { kind: "noop" }, y: reads } }, two: { steps: { y: reads } } };
  const plain = { steps: { x: { kind: "noop" }, par: { kind: "parallel", branches } } };
  const pinned = pin(plain, scopeOf(plain, "par{one}."), new Map([["y", { x: 1.2, y: 2 }]]));
  const renamed = renameStep(
    renameStep(renameBranch(pinned, TOP, "par", "one", "first"), TOP, "par", "both"),
    TOP,
    "x",
    "z",
  );
  expect(renamed.layout).toEqual({ "both{first}.y": [1, 2] });
  const { first, two } = renamed.steps.both.branches;
  expect([first.steps.y.value, two.steps.y.value]).toEqual(["CEL: steps.x.output", "CEL: steps.z.output"]);
  expect(removeStep(renamed, TOP, "both")).toEqual({ steps: { z: { kind: "noop" } } });
});

test("a text that an edit would damage has no value, and JSON, a BOM and CRLF open as plain YAML", () => {
  for (const text of ["a: [", "a: 1\na: 2", "a: {{ x }}", "- a", "a: *b", "a: 1\n---\nb: 2"])
    expect(Draft.ofText(text).value).toBeNull();
  expect(Draft.opened(`\uFEFF${WRITTEN.replaceAll("\n", "\r\n")}`).text).toBe(WRITTEN);
  expect(Draft.opened('{"name": "x", "steps": {"a": {"kind": "manual"}}}').text).toBe(
    "name: x\nsteps:\n  a:\n    kind: manual\n",
  );
  expect(edited("# Only a note.\n", (value) => put(value, ["name"], "x"))).toMatch(/^# Only a note.\n+name: x\n$/);
});

test("after any edits, the loader reads from the text what the canvas holds, and the comments are there", () => {
  const examples = globSync("examples/workflows/*.yaml", { ignore: "**/*.test.yaml" })
    .sort()
    .map((file) => readFileSync(file, "utf8"));
  const awkward = fc.constantFrom(
    "a: b",
    "# no",
    "{{ x }}",
    " lead",
    "two\nlines\n",
    " a\n\n b ",
    "null",
    "1e3",
    "*a",
    "a, b]",
    "",
  );
  const action = fc.tuple(fc.nat(5), fc.nat(), fc.nat(), fc.oneof(awkward, fc.jsonValue({ maxDepth: 2 })));
  const property = fc.property(
    fc.constantFrom(WRITTEN, SHARED, ...examples),
    fc.array(action, { minLength: 1, maxLength: 4 }),
    (text, actions) => {
      let draft = Draft.opened(text);
      for (const [count, [type, first, second, given]] of actions.entries()) {
        const { value } = draft;
        const { steps } = outlineIn(value, TOP);
        const [from, to] = [first, second].map((at) => steps[at % steps.length].id);
        const json = JSON.parse(JSON.stringify(given).replaceAll(/\d{16,}|e\+\d+/g, "1"));
        const edits = [
          () => addStep(value, TOP, `new_${count}`, { kind: "assign", value: json }, from),
          () => connect(value, TOP, { from, to }),
          () => renameStep(value, TOP, from, `renamed_${count}`),
          () => put(value, ["steps", from, "description"], json),
          () => put(value, ["steps", from, "kind"], json),
          () => pin(value, TOP, new Map([[from, { x: first % 999, y: -second % 999 }]])),
        ];
        draft = draft.with(edits[type]());
        expect(new Source("x", draft.text).value).toEqual(draft.value);
      }
      for (const comment of text.match(/(?<=^|\s)# .*/gm) ?? []) expect(draft.text).toContain(comment);
    },
  );
  fc.assert(property, { seed: 5, numRuns: 100 });
});
