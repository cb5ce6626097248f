/** Seeded fuzzing of the parsers that are written here: each gives the right value, or refuses in its own words. */
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { attemptOf, prefixOf, splitTicket } from "../../src/engine/place.ts";
import { bodiesAround, bodyOf, idOf, outermostOf } from "../../src/engine/retrying/sites.ts";
import { Source } from "../../src/language/source.ts";
import { siteOf } from "../../src/testing/targets.ts";
import { duration, formatDuration, rate } from "../../src/values/duration.ts";
import { asText, type Json } from "../../src/values/json.ts";
import { MAX_DURATION_MS } from "../../src/values/limits.ts";
import { NAME_PATTERN } from "../../src/values/shapes.ts";
import { render } from "../support/expressions.ts";

const SEEDED = { seed: 8, numRuns: 500 };

const soupOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 10, size: "max" }).map((drawn) => drawn.join(""));
const json = fc.jsonValue({ maxDepth: 2 }).map((value): Json => JSON.parse(JSON.stringify(value)));

describe("a template", () => {
  const marks = ["{{", "}}", "${", "$${", "}", "{", "$", "|", '"', "'", "[", "]", ".", "/", "\\", "\n", " "];
  const soup = soupOf(...marks, "a", "0", "CEL:", "secret:", "__proto__", "😀", "{{ a }}", "${ a }");

  test("of any text renders, or is refused with its cause", () =>
    fc.assert(
      fc.asyncProperty(soup, (text) =>
        render(text, { a: [1] }).then(
          (value) => void expect(value).toBeDefined(),
          ({ message }) =>
            void expect(message).toMatch(
              /has no closing|is not a path|missing path|names no secret|^(CEL|JSONata) .*error in/,
            ),
        ),
      ),
      { ...SEEDED, numRuns: 2000 },
    ));

  test("places each value in each form as it is, and keeps the text between", () => {
    const between = fc.stringMatching(/^-[a-z}|"' ]{0,6}$/);
    const form = fc.constantFrom(
      "{{ a.b }}",
      "{{a.b}}",
      "{{ /a/b }}",
      "{{ a.b | 1 }}",
      "${ a.b }",
      "${ {'k': a.b}.k }",
    );
    return fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(between, form), { minLength: 1 }), soup, async (parts, b) => {
        expect(await render(parts.flat().join(""), { a: { b } })).toBe(parts.map(([text]) => text + b).join(""));
      }),
      { ...SEEDED, numRuns: 200 },
    );
  });

  test("takes any JSON as a fallback, whatever braces it holds", () =>
    fc.assert(
      fc.asyncProperty(fc.oneof(json, soup, fc.dictionary(soup, soup)), async (value) => {
        const placeholder = `{{ gone | ${JSON.stringify(value)} }}`;
        expect(await render(`<${placeholder}>${placeholder}`)).toBe(`<${asText(value)}>${asText(value)}`);
      }),
      SEEDED,
    ));
});

const UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const unit = fc.constantFrom(...Object.entries(UNITS));
const measures = soupOf(...Object.keys(UNITS), "0", "1", "90", "9".repeat(400), "/", " ", "-", ".", "e", "sec", "٣");

describe("a duration", () => {
  test("is its count of its unit, up to the limit", () =>
    fc.assert(
      fc.property(fc.nat(100_000), fc.constantFrom("", " "), unit, (count, gap, [name, ms]) => {
        const { data, error } = duration.safeParse(`${count}${gap}${name}`);
        if (count * ms <= MAX_DURATION_MS) expect(data).toBe(count * ms);
        else expect(error?.message).toContain("limit of 100 years");
      }),
      SEEDED,
    ));

  test("of any value is refused with its cause, or is whole milliseconds that read back from their text", () =>
    fc.assert(
      fc.property(fc.oneof(measures, json, fc.double(), fc.record({ ms: fc.double() })), (written) => {
        const { data: ms, error } = duration.safeParse(written);
        if (error) return void expect(error.issues[0]?.message).toMatch(/not a duration|limit of 100 years/);
        expect(Number.isSafeInteger(ms) && ms >= 0 && ms <= MAX_DURATION_MS).toBe(true);
        expect(duration.parse(formatDuration(ms))).toBe(Math.abs(ms));
      }),
      { ...SEEDED, numRuns: 2000 },
    ));
});

describe("a rate", () => {
  const count = fc.integer({ min: 1, max: 5000 });

  test("is its burst and its window", () =>
    fc.assert(
      fc.property(count, count, unit, (burst, per, [name, ms]) => {
        expect(rate.parse(`${burst}/${per}${name}`)).toEqual({ burst, perMs: per * ms });
        expect(rate.parse(`${burst} / ${name}`)).toEqual({ burst, perMs: ms });
      }),
      SEEDED,
    ));

  test("of any text is refused with its cause, or is two whole numbers above 0", () => {
    const digits = soupOf("0", "1", "9".repeat(400));
    const written = fc.oneof(
      measures,
      fc.tuple(digits, fc.constantFrom("/s", "/", "/0s", "/1")).map((two) => two.join("")),
    );
    fc.assert(
      fc.property(written, (text) => {
        const { data, error } = rate.safeParse(text);
        if (error) expect(error.issues[0]?.message).toContain("is not a rate");
        else expect(Object.values(data).filter((part) => Number.isSafeInteger(part) && part > 0)).toHaveLength(2);
      }),
      { ...SEEDED, numRuns: 2000 },
    );
  });
});

test("a scoped id comes apart into the levels that it was made of", () => {
  const number = fc.integer({ min: 1, max: 120 });
  const slot = fc.oneof(
    fc.constant(""),
    fc.nat().map((index) => `[${index}]`),
    fc.stringMatching(/^\{[\w-]{1,8}\}$/),
  );
  const level = fc.record({ id: fc.stringMatching(NAME_PATTERN), pass: number, attempt: number, slot });
  fc.assert(
    fc.property(fc.array(level, { maxLength: 4 }), level, fc.constantFrom("", "~2", "^13"), (outer, own, call) => {
      const scope = outer.map(({ id, pass, attempt, slot }) => `${id}#${pass}@${attempt}${slot}/`).join("");
      const ticket = `${scope}${own.id}#${own.pass}@${own.attempt}`;
      const scopedId = outer.map(({ id, slot }) => `${id}${slot}.`).join("") + own.id;
      expect(attemptOf(ticket + call)).toBe(ticket);
      expect(splitTicket(ticket + call)).toEqual([scope, own.id]);
      expect(prefixOf(ticket)).toBe(scopedId);
      expect(siteOf(scopedId).split(".")).toEqual([
        ...outer.map(({ id, slot }) => (slot[0] === "{" ? id + slot : id)),
        own.id,
      ]);

      const bodies = outer.map((_, at) =>
        outer
          .slice(0, at + 1)
          .map(({ id, pass, slot }) => `${id}#${pass}${slot}/`)
          .join(""),
      );
      const instance = `${bodies.at(-1) ?? ""}${own.id}#${own.pass}`;
      const first = outer[0] ?? own;
      expect([bodyOf(instance), idOf(instance)]).toEqual([bodies.at(-1) ?? "", own.id]);
      expect(bodiesAround(instance)).toEqual(bodies.toReversed());
      expect(outermostOf(instance)).toBe(`${first.id}#${first.pass}`);
    }),
    SEEDED,
  );
});

describe("a document", () => {
  test("with aliases and merge keys has the value that the YAML library gives it", () => {
    const map = fc.dictionary(fc.constantFrom("a", "b", "1", "__proto__"), fc.oneof(fc.nat(), fc.array(fc.string())));
    fc.assert(
      fc.property(map, map, map, (first, second, own) => {
        const pairs = Object.entries(own).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
        const [x, y] = [first, second].map((value) => JSON.stringify(value));
        const text = `[&x ${x}, &y ${y}, *x, &z {${pairs.toSpliced(1, 0, "<<: [*x, *y]")}}, &x {<<: *z}, *x]`;
        expect(JSON.stringify(new Source("f", text).value)).toBe(JSON.stringify(parse(text, { merge: true })));
      }),
      { ...SEEDED, numRuns: 200 },
    );
  });

  test("of any text has a value, or a fault that is not a crash", () => {
    const soup = soupOf(
      "a",
      ": ",
      "- ",
      "? ",
      "\n",
      "  ",
      "[",
      "]",
      "{",
      "}",
      ", ",
      "&a ",
      "*a ",
      "<<",
      "!!set ",
      "---",
      "'",
    );
    fc.assert(
      fc.property(soup, (text) => {
        const { value, faults } = new Source("f", text);
        expect(value !== undefined || faults.length > 0).toBe(true);
        for (const { message } of faults)
          expect(message).not.toMatch(/undefined|is not a function|Cannot read|call stack/);
      }),
      { ...SEEDED, numRuns: 2000 },
    );
  });
});
