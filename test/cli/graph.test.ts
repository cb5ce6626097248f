import { afterAll, expect, test } from "vitest";
import { mermaidOf } from "../../src/language/mermaid.ts";
import { cleanUp, folderWith, stepwell } from "../support/command.ts";
import { around, flow, load } from "../support/virtual.ts";

afterAll(cleanUp);

test("each step, body, route and compensation is drawn", () => {
  const document = flow(`
size: {kind: branch, depends_on: start, cases: [{when: inputs.large, goto: ask}], default: par}
ask: {kind: approval, depends_on: size, question: q, on_deny: oops}
par:
  kind: parallel
  depends_on: [size, ask]
  on_error: "goto:oops"
  branches: {fast: {steps: {a: {kind: noop, when: inputs.a, compensate: {kind: noop}}}}}
oops: {kind: fail}
end: {kind: finish, depends_on: par}`);
  expect(mermaidOf(load(document))).toBe(`flowchart TB
  s0(["start<br>manual"])
  s1{{"size<br>branch"}}
  s2[/"ask<br>approval"/]
  subgraph s3 ["par (parallel)"]
    direction TB
    subgraph s3b0 ["fast"]
      direction TB
      s4["a<br>noop<br>when inputs.a"]
      s5["compensate<br>noop"]
      s4 -.- s5
    end
  end
  s6["oops<br>fail"]
  s7(["end<br>finish"])
  s0 --> s1
  s1 -->|"inputs.large"| s2
  s1 -->|"default"| s3
  s2 --> s3
  s2 -.->|"on_deny"| s6
  s3 --> s7
  s3 -.->|"on_error"| s6`);
});

test("a case's text stays text", () => {
  const document = around({ kind: "switch", on: "a", cases: { '<b>"x"|`y`\n#1;': "done" } });
  expect(mermaidOf(load(document))).toContain('-->|"#60;b#62;#34;x#34;#124;#96;y#96; #35;1#59;"|');
});

test("a workflow is drawn with its configuration's vars, by file or by name", async () => {
  const cwd = folderWith({
    "stepwell.yaml": { workflows: [{ dir: "flows" }], vars: { nap: "1h" } },
    "flows/a.yaml": around('{kind: sleep, duration: "{{ config.nap }}"}', { name: "a" }),
    "flows/b.yaml": around("{kind: noop}", { name: "b" }),
  });
  const [byFile, byName, unchosen] = await Promise.all(
    [["flows/a.yaml"], ["stepwell.yaml", "--workflow", "a"], ["stepwell.yaml"]].map((words) =>
      stepwell(["graph", ...words], { cwd }),
    ),
  );
  expect(byFile).toMatchObject({ code: 0, stdout: expect.stringContaining('"it<br>sleep"') });
  expect(byName.stdout).toBe(byFile.stdout);
  expect(unchosen).toMatchObject({ code: 2, stderr: expect.stringContaining("choose one with --workflow: a, b") });
});
