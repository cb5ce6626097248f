import { expect, test } from "vitest";
import { KINDS } from "../../src/kinds/registry.ts";
import { kindsPage, listedKinds } from "./kinds-page.ts";

test("each kind has one place in docs/kinds.md, and says what its output is", () => {
  expect(listedKinds.toSorted()).toEqual([...new Set(KINDS.map(({ name }) => name))].sort());
  const all = KINDS.flatMap((kind) => [kind, kind.variant?.kind ?? []].flat());
  expect(all.filter(({ output }) => !output).map(({ name, form }) => form ?? name)).toEqual([]);
});

test("docs/kinds.md is current; `npm run docs` writes it", async () => {
  await expect(kindsPage()).toMatchFileSnapshot("../../docs/kinds.md");
});
