import { describe, expect, test } from "vitest";
import { SecretText } from "../../src/values/secret-text.ts";
import { render } from "../support/expressions.ts";

const names = { a: { n: 42, s: "é", list: [1, { k: true }], none: null, "x.y": 1, "p/q~": 2, zero: 0, empty: "" } };

describe("a placeholder", () => {
  test.each([
    ["{{ a.n }}", 42],
    ["{{a.list}}", [1, { k: true }]],
    ["{{ a.list.1.k }}", true],
    ["{{ a.list[1].k }}", true],
    ["{{ /a/x.y }}", 1],
    ["{{ /a/p~1q~0 }}", 2],
    [" {{ a.n }}", " 42"],
    ["{{ a.n }}{{ a.n }}", "4242"],
    ["{{ a.s }} {{ a.list }} {{ a.none }}", 'é [1,{"k":true}] null'],
    ['{"n":{{ a.n }}}', '{"n":42}'],
    ["{{{ a.n }}}", "{42}"],
    ["${ a.n } and {{ a.n }}", "42 and 42"],
    ["${ '}' & a.s }", "}é"],
    ["$${HOME} costs $5 }}", "${HOME} costs $5 }}"],
    ["see CEL: 1 + 1", "see CEL: 1 + 1"],
    ["", ""],
  ])("%s gives %j", async (text, value) => expect(await render(text, names)).toEqual(value));

  test("is rendered at any depth, but never in a key", async () => {
    expect(await render({ "{{ a.n }}": [{ deep: "{{ a.n }}" }, 1, null, "CEL: a.zero"] }, names)).toEqual({
      "{{ a.n }}": [{ deep: 42 }, 1, null, 0],
    });
  });

  test.each([
    ["{{ a.n", "no closing }}"],
    ["${ a.n", "no closing }"],
    ["{{ }}", "is not a path"],
    ["{{ a.n + 1 }}", "is not a path"],
    ["{{ a..n }}", "is not a path"],
    ["${ 1 + }", "JSONata syntax error"],
    ["${}", "JSONata syntax error"],
    ["CEL: 1 +", "CEL syntax error"],
    ["{{secret:}}", "names no secret"],
  ])("%s does not compile", (text, message) => expect(render(text)).rejects.toThrow(message));
});

describe("a fallback", () => {
  test.each([
    ["10", 10],
    ["fast lane", "fast lane"],
    ['"10"', "10"],
    ["null", null],
    ["[]", []],
    ['{"a":{"b":1}}', { a: { b: 1 } }],
    ['"}}"', "}}"],
    ["a|b", "a|b"],
    ["", ""],
  ])("%s is read as JSON if it is JSON", async (fallback, value) => {
    expect(await render(`{{ a.absent.deeper | ${fallback} }}`, names)).toEqual(value);
  });

  test("does not replace a value that is present, however empty", async () => {
    expect(await render(["{{ a.none | 1 }}", "{{ a.zero | 1 }}", "{{ a.empty | 1 }}"], names)).toEqual([null, 0, ""]);
  });
});

describe("a missing path", () => {
  test("is named, with the nearest key", () =>
    expect(render("{{ a.lst.0 }}", names)).rejects.toThrow('missing path a.lst.0; did you mean "list"?'));

  test.each(["a.__proto__", "a.constructor", "a.list.length", "a.s.length", "a.s.0", "a.list.-1", "toString"])(
    "includes %s",
    (path) => expect(render(`{{ ${path} }}`, names)).rejects.toThrow("missing path"),
  );
});

describe("a secret reference", () => {
  test("stays as written where no secret resolves", async () => {
    expect(await render("Bearer {{secret:TOKEN}} {{ a.n }}", names)).toBe("Bearer {{secret:TOKEN}} 42");
  });

  test("is kept apart from data that looks like one", async () => {
    const text = await render("{{secret-file:key.txt}}:{{ given }}", { given: "{{secret:TOKEN}}" }, "secrets");
    expect(text).toEqual(new SecretText([{ from: "secret-file", name: "key.txt" }, ":", "{{secret:TOKEN}}"]));
  });
});

describe("a value in a URL", () => {
  const url = (text: string, v: string) => render(text, { v, base: "https://api.test/v1" }, "url");

  test.each([
    ["https://api.test/{{ v }}", "a b/c?d#e", "https://api.test/a%20b/c%3Fd%23e"],
    ["https://api.test/{{ v }}", "%2e%2e", "https://api.test/%252e%252e"],
    ["https://api.test/{{ v }}", "a\\b", "https://api.test/a%5Cb"],
    ["https://api.test/?q={{ v }}", "a&b=../é", "https://api.test/?q=a%26b%3D..%2F%C3%A9"],
    ["{{ base }}/{{ v }}", "x y", "https://api.test/v1/x%20y"],
    ["https://{{ v }}.api.test/", "eu", "https://eu.api.test/"],
    ["https://api{{ v }}.test:8080/", "-eu", "https://api-eu.test:8080/"],
    ["https://api.test:{{ v }}/", "8080", "https://api.test:8080/"],
    ["http://shard{{ v }}/", "2", "http://shard2/"],
    ["https://api.test{{ v }}", "/a b", "https://api.test/a%20b"],
    ["https://api.test/../{{ v }}", "a..b", "https://api.test/../a..b"],
    ["{{ v }}", "https://api.test/?a=1&b=2", "https://api.test/?a=1&b=2"],
  ])("%s with %j changes only its own place", async (text, v, joined) => expect(await url(text, v)).toBe(joined));

  test.each(["..", ".", "a/../b", "a/."])("fails if it adds the dot segment in %j", (v) =>
    expect(url("https://api.test/files/{{ v }}/meta", v)).rejects.toThrow('"." or ".." segment'),
  );

  test.each([".other.test", "x", ":8080"])("cannot add %j to a host that is whole", async (v) => {
    await expect(url("https://api.test{{ v }}", v)).rejects.toThrow("would change the URL's host");
    await expect(url("https://api.test{{ v }}/orders", v)).rejects.toThrow("would change the URL's host");
  });

  test.each(["other.test/", "other.test#", "user@other.test"])("cannot end the host with %j", (v) =>
    expect(url("https://{{ v }}.api.test/", v)).rejects.toThrow("host"),
  );
});
