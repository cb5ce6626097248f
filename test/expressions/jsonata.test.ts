import jsonata from "jsonata";
import { describe, expect, test } from "vitest";
import { lazyObject } from "../../src/expressions/lazy.ts";
import type { JsonObject } from "../../src/values/json.ts";
import { NOW, range, render } from "../support/expressions.ts";

const data = (): JsonObject => ({
  n: [3, 1, 2, 1],
  one: [7],
  none: [],
  grid: [[1, 2], [3], []],
  s: "a-b-c",
  nothing: null,
  o: { a: 1, b: { c: [1, 2] }, empty: [] },
  rows: [
    { id: 2, kind: "x", tags: ["p"], lines: [{ q: 1 }, { q: 2 }] },
    { id: 1, kind: "y", tags: [], lines: [{ q: 3 }] },
    { id: 3, kind: "x", tags: ["p", "q"], lines: [] },
  ],
});

const lazily = (names: JsonObject): JsonObject =>
  lazyObject(
    () => Object.keys(names),
    (key) => (Object.hasOwn(names, key) ? names[key] : undefined),
  );
const evaluate = (source: string, names = data()) => render(`\${ ${source} }`, lazily(names));

describe("JSONata over the run's data gives what it gives over plain JSON, and changes nothing", () => {
  test.each(
    `n; one; none; grid; nothing; o; $; o.empty; n[0]; n[-1]; n[[0..1]]; n[$ > 1]; one[]; one[0][]; grid[0]; grid[0][1]
    rows.id; rows.tags; rows.[tags]; rows.[id]; rows[id = 2].tags; rows[id = 2].tags[]; rows[id = 2][]; rows.lines.q
    rows^(id).id; rows^(>id)[0]; n^($); rows{kind: id}; rows{kind: $sum(lines.q)}; rows{kind: tags}; rows.{"i": id, "t": tags}
    rows#$i.{"at": $i, "id": id}; rows@$r.n[$ = $r.id]; rows.lines.{"q": q, "of": %.id}; o.*; o.**; **.q; rows.*; grid.*
    [n, one]; [grid]; [[n]]; {"k": n}; o.b.c[1]; rows.($$.s); grid.$; grid.$count($); grid.[$]; rows.(tags); rows.(id * 2)
    $count(n); $count(none); $sum(n); $max(n); $average(n); $sort(n); $reverse(n); $append(n, one); $append(none, n)
    $distinct(n); $distinct(rows.kind); $distinct(one); $distinct(rows[kind = "x"].kind); $zip(n, n); $join(rows.kind, ",")
    $sort(rows, function($a, $b) { $a.id > $b.id }).id; $map(n, function($v, $i) { $v * $i }); $map(one, function($v) { $v })
    $filter(rows, function($r) { $r.id > 1 }); $reduce(n, function($a, $b) { $a + $b }); $single(n, function($v) { $v = 3 })
    $reduce(grid, $append); $keys(o); $keys(rows); $lookup(o, "b"); $lookup(rows, "id"); $merge([o, {"z": 1}]); $spread(o)
    $each(o, function($v, $k) { $k }); $sift(o, function($v) { $v = 1 }); $type(n); $type(o); $type(nothing); $string(o)
    $string(rows, true); $boolean(none); $boolean(o); $exists(o.zzz); $exists(o.constructor); o = o; n = [3, 1, 2, 1]
    2 in n; o ~> |b|{"d": 1}, "c"|; $ ~> |rows|{"id": id + 1}|; $clone(o); $eval("n[0] + 1"); o.zzz ?? 5; none ?: "empty"
    $split(s, /-/); $replace(s, /(\\w)-/, "$1+"); $match(s, /(\\w)-/); $contains(s, /B/i); $pad(s, -8, "#"); $pad(s, 7)
    $formatNumber(1234.5, "#,##0.00"); $fromMillis(0); $toMillis("2027-01-15T12:00:00+01:00"); $toMillis("2027", "[Y]")`
      .split(/;|\n/)
      .map((source) => source.trim()),
  )("%s", async (source) => {
    const names = data();
    const expected = JSON.parse(JSON.stringify(await jsonata(source).evaluate(data())));
    expect(await evaluate(source, names)).toEqual(expected);
    expect(names).toStrictEqual(data());
  });
});

describe("the clock and random numbers are the run's", () => {
  test.each([
    ["$millis()", NOW],
    ["$now()", "2027-01-15T12:00:00.000Z"],
    ["$now('[Y]-[M01]')", "2027-01"],
    ["$map([1], function($v) { $millis() })", NOW],
    ["$eval('$millis()')", NOW],
    ["$toMillis('13:00', '[H]:[m]')", NOW + 3_600_000],
    ["$toMillis('2027-01-15T12:00:00')", NOW],
    ["$random()", 0.25],
    ["$eval('$random()')", 0.25],
    ["$shuffle(n)", [3, 1, 2, 1]],
  ])("%s", async (source, value) => expect(await evaluate(source)).toEqual(value));
});

const tree = (depth: number) => `$reduce([1..${depth}], function($t, $i) { {"l": $t, "r": $t} }, 1)`;

describe("a JSONata expression fails", () => {
  test.each([
    ["o.zzz", "no result"],
    ["o.constructor", "no result"],
    ["o.__proto__", "no result"],
    ["$sum", "not a JSON value"],
    ["{'f': function($x) { $x }}", "not a JSON value"],
    ["1 / 0", "not a JSON number"],
    ["s + 1", "must evaluate to a number"],
    ["$error('mine')", "mine"],
    ["$match(s, /(?=a)/)", "RE2"],
  ])("for %s", (source, cause) => expect(evaluate(source)).rejects.toThrow(cause));

  test.each([
    ["a loop with no end", "($f := function($n) { $f($n + 1) }; $f(0))", /limit of/],
    ["recursion with no end", "($f := function($n) { 1 + $f($n + 1) }; $f(0))", /stack|limit of/i],
    ["a text that doubles", "$reduce([1..40], function($a, $b) { $a & $a }, 'ab')", /limit of/],
    ["the text of a tree that doubles", `$length($string(${tree(24)}))`, /limit of/],
    ["such a tree, given to a function by another name", `($f := $string; $f(${tree(24)}))`, /limit of/],
    ["comparing large trees many times", `($a := ${tree(15)}; $b := ${tree(15)}; many.($a = $b))`, /limit of/],
    ["sorting a long list many times", "[1..1000].$sort($$.many)[0]", /limit of/],
    ["a long pattern on a long text", "$contains($pad('', 300000, 'x'), /(x|y){1,900}z/)", /limit of/],
    ["a huge padding", "$pad('', 400000000)", /limit of/],
    ["a huge range", "$count([1..9000000])", /sequence|limit of/],
    ["a result that repeats a long list", "many.{'all': $$.many}", /limit of/],
  ])("for %s", (_, source, cause) => expect(evaluate(source, { many: range(10_000) })).rejects.toThrow(cause), 30_000);
});

test("JSONata matches in linear time", async () => {
  expect(await evaluate("$contains(s, /^(a+)+$/)", { s: `${"a".repeat(5000)}!` })).toBe(false);
});

test("JSONata handles 10,000 rows within its limit", async () => {
  const rows = range(10_000).map((id) => ({ id, kind: `k${id % 10}` }));
  const source = "[$sum(rows[id % 2 = 0].id), $count($distinct(rows.id)), $count($keys(rows{kind: $count(id)}))]";
  expect(await evaluate(source, { rows })).toEqual([24_995_000, 10_000, 10]);
});

test("data that looks like a JSONata function is only data", async () => {
  const o = { _jsonata_lambda: true, body: 1 };
  expect(await evaluate("[o, $type(o)]", { o })).toEqual([o, "object"]);
});

test("JSONata joins 10,000 rows through an index that it made, and matches each, within its limit", async () => {
  const rows = range(10_000).map((id) => ({ id: `k${id}`, mail: `u${id}@example.com` }));
  const source = "($by := rows{id: mail}; $count(rows[$contains($lookup($by, id), /^\\w+@\\w+\\.com$/)]))";
  expect(await evaluate(source, { rows })).toBe(10_000);
});

test("a function that pays a toll can still be passed on, or applied in part", async () => {
  const source = "[$map([' a '], $trim), $reduce([[1], [2]], $append), $split(?, '-')('x-y'), 'p q' ~> $contains('q')]";
  expect(await evaluate(source)).toEqual(["a", 1, 2, "x", "y", true]);
});

test("JSONata strips 5,000 tags from a text, and groups 50,000 rows, within its limit", async () => {
  expect(await evaluate("$length($replace(s, /<[^>]*>|&\\w+;/, ''))", { s: "<b>some text".repeat(5000) })).toBe(45_000);
  const rows = range(50_000).map((id) => ({ kind: `k${id % 10}` }));
  expect(await evaluate("(rows{kind: $count(kind)}).k3", { rows })).toBe(5000);
});
