import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { typeName } from "../../values/json.ts";
import { text } from "../../values/shapes.ts";
import { shorten } from "../../values/text.ts";
import { stepId } from "../fields.ts";
import { defineKind, done, fail, type Route } from "../kind.ts";

const defaultRoute = (target: string | undefined): Route[] =>
  target === undefined ? [] : [{ target, path: ["default"], choice: true }];

export const switchKind = defineKind({
  name: "switch",
  group: "control",
  summary: "Goes to the step that a value selects",
  output: ["case", "goto", "skipped"],
  fields: { on: text },
  literals: {
    cases: z.record(z.string(), z.unknown().meta({ type: "string" })),
    default: stepId.optional(),
    on_no_match: z.enum(["fail", "skip"]).default("fail"),
  },
  check: ({ cases }) =>
    Object.entries(cases ?? {})
      .filter(([, target]) => typeof target !== "string")
      .map(([key, target]) => ({
        path: ["cases", key],
        message: `switch case "${key}" must name ONE step as a string (got ${typeName(target)})`,
      })),
  routes: ({ cases = {}, default: otherwise }) => [
    ...Object.entries(cases).flatMap(([key, target]) =>
      typeof target === "string" ? { target, path: ["cases", key], choice: true } : [],
    ),
    ...defaultRoute(otherwise),
  ],
  begin({ on, cases, default: otherwise, on_no_match }) {
    const goto = Object.hasOwn(cases, on) ? String(cases[on]) : otherwise;
    if (goto === undefined && on_no_match === "fail") {
      return fail(
        `no case matches "${shorten(on, 80)}" (cases: ${Object.keys(cases).join(", ")}), and there is no default`,
      );
    }
    const targets = new Set([...Object.values(cases).map(String), ...(otherwise === undefined ? [] : [otherwise])]);
    return {
      ...done({ case: on, goto: goto ?? null, skipped: [...targets].filter((target) => target !== goto) }),
      goto,
    };
  },
});

export const branch = defineKind({
  name: "branch",
  group: "control",
  summary: "Goes to the step of the first true condition",
  output: ["goto"],
  literals: {
    cases: z.array(z.strictObject({ when: condition, goto: stepId })).min(1),
    default: stepId.optional(),
  },
  routes: ({ cases = [], default: otherwise }) => [
    ...cases.map(({ goto }, index) => ({ target: goto, path: ["cases", index, "goto"], choice: true })),
    ...defaultRoute(otherwise),
  ],
  async begin({ cases, default: otherwise }, { holds }) {
    for (const { when, goto } of cases) {
      if (await holds(when)) return { ...done({ goto }), goto };
    }
    if (otherwise === undefined) return fail("no case is true, and there is no default");
    return { ...done({ goto: otherwise }), goto: otherwise };
  },
});
