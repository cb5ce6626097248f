import { describe, expect, onTestFinished, test, vi } from "vitest";
import { range, render } from "../support/expressions.ts";

const names = {
  n: 7,
  x: 2.5,
  s: "Zoë Lee",
  list: [3, 1, 2],
  o: { a: 1, none: null, inner: { b: [1] } },
  twin: { inner: { b: [1] }, none: null, a: 1 },
  rows: [
    { id: 1, on: true },
    { id: 2, on: false },
  ],
  many: range(20_000),
  index: Object.fromEntries(range(20_000).map((n) => [`k${n}`, n])),
};
const cel = (source: string) => render(`CEL: ${source}`, names);

describe("CEL over JSON", () => {
  test.each([
    ["n / 2", 3],
    ["n % 4 // what is left", 3],
    ["[n + x, x - n, n * x, n / 2.0]", [9.5, -4.5, 17.5, 3.5]],
    ["[n > x, x <= 3, n == 7.0, 2.0 in list]", [true, true, true, true]],
    ["[type(n) == int, type(x) == double]", [true, true]],
    ["[int(x), double(n) / 2, string(n), int('12')]", [2, 3.5, "7", 12]],
    ["9007199254740992 + 1", "9007199254740993"],
    ["[size(s), s.size(), size(list), size(o)]", [7, 7, 3, 3]],
    ["[has(o.a), has(o.none), has(o.absent), has(o.constructor)]", [true, true, false, false]],
    ["['none' in o, 'absent' in o, 'toString' in o, 5 in list]", [true, false, false, false]],
    ["[o.none == null, o['none'] == null, o != null]", [true, true, true]],
    ["[o == twin, o.inner == {'b': [1]}, list == [3, 1, 2], o == o.inner]", [true, true, true, false]],
    ["{'a': null} == {'a': null}", true],
    ["rows.filter(r, r.on).map(r, r.id)", [1]],
    ["[rows.all(r, r.id > 0), rows.exists(r, !r.on), rows.exists_one(r, r.on)]", [true, true, true]],
    ["o.map(key, key)", ["a", "none", "inner"]],
    ["list + [4] + list", [3, 1, 2, 4, 3, 1, 2]],
    ["[list + [0]].map(l, [l + [1], l + [2]])[0].map(l, l[4])", [1, 2]],
    ["{'all': o, 1: [x, null]}", { all: names.o, 1: [2.5, null] }],
    ["s.lowerAscii().split(' ')", ["zoë", "lee"]],
    ["['a', 'b'].join('-') + s.substring(0, 2).replace('Z', 'z')", "a-bzo"],
    ["s.split(' ').map(w, w + '!').join('')", "Zoë!Lee!"],
    ["'%s has %d'.format([s, n])", "Zoë Lee has 7"],
    ["[s.matches('^Z.*e$'), s.startsWith('Zo'), s.contains('x')]", [true, true, false]],
    ["timestamp('2027-01-15T12:00:00Z') + duration('90m')", "2027-01-15T13:30:00Z"],
    ["timestamp('2027-01-15T23:30:00Z').getHours()", 23],
    ["['aaa'.replace('a', '$&', 2), 'aa'.replace('a', 'b', -1), 'ab'.replace('', '-')]", ["$&$&a", "bb", "-a-b-"]],
    ["b'a' + b'b'", "YWI="],
    ["has(o.absent) ? o.absent : 'default'", "default"],
    ["o.absent || true", true],
    ["size(many.map(m, m * 2).filter(m, m % 4 == 0))", 10_000],
    ["size(many.filter(m, ('k' + string(m)) in index))", 20_000],
    ["size(many.filter(m, many != null))", 20_000],
  ])("%s", async (source, value) => expect(await cel(source)).toEqual(value));

  test.each([
    ["o.absent", "absent"],
    ["o.constructor", "constructor"],
    ["lisst[0]", 'unknown name lisst; did you mean "list"?'],
    ["rows.map(r, r.id + lisst[0])", "unknown name lisst"],
    ["list[3]", "index"],
    ["n / 0", "zero"],
    ["x / 0", "not a JSON number"],
    ["s + n", "overload"],
    ["9223372036854775807 + 1", "overflow"],
  ])("%s fails, naming the cause", async (source, cause) => {
    const message = await cel(source).then(String, (error: Error) => error.message.replace(source, ""));
    expect(message).toContain(cause);
  });
});

test.each(["UTC", "America/New_York"])("CEL's calendar is the same on a host in %s", async (zone) => {
  vi.stubEnv("TZ", zone);
  onTestFinished(() => void vi.unstubAllEnvs());
  const spring = ["", "'UTC'", "'Europe/Berlin'", "'America/Denver'", "'-02:30'"].map(
    (where) => `t.getHours(${where})`,
  );
  expect(await cel(`[timestamp('2027-03-14T02:30:00Z')].map(t, [${spring}])[0]`)).toEqual([2, 2, 3, 19, 0]);
  expect(await cel("timestamp('2027-07-14T00:30:00Z').getDayOfYear()")).toBe(194);
  expect(await cel("timestamp('2027-01-14T23:30:00Z').getDate('Europe/Berlin')")).toBe(15);
});

describe("the cost of a CEL expression", () => {
  const doubled = (seed: string, twice: string, times = 40) => `[${seed}]${`.map(a, ${twice})`.repeat(times)}[0]`;

  test.each([
    ["nested loops", "many.all(a, many.all(b, a + b >= 0))"],
    ["a loop whose error || would hide", "many.all(a, many.all(b, a + b >= 0)) || true"],
    ["scans inside a loop", "many.filter(a, -1 in many)"],
    ["a text that doubles", `size(${doubled("s", "a + a")})`],
    ["bytes that double", `size(${doubled("b'ab'", "a + a")})`],
    ["a list that doubles", `size(${doubled("list", "a + a")})`],
    ["a text put into itself", `[${doubled("s", "a + a", 14)}].map(t, t.replace('e', t))`],
    ["a tree that doubles", doubled("1", "[a, a]")],
    ["comparing trees that double", `${doubled("1", "[a, a]")} == ${doubled("1", "[a, a]")}`],
    ["measuring a long text in a loop", `[${doubled("s", "a + a", 17)}].map(t, many.map(m, size(t)))`],
    ["a result that repeats a long list", "many.map(m, many)"],
  ])("is limited for %s", (_, source) => expect(cel(source)).rejects.toThrow("limit of"), 30_000);

  test("is linear for a pattern that would make a backtracking matcher hang", async () => {
    expect(await cel(`'${"a".repeat(5000)}!'.matches('^(a+)+$')`)).toBe(false);
  });
});
