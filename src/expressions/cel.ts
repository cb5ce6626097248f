import type { CelEnv, CelValue, parse, plan } from "@bufbuild/cel";
import type { Json } from "../values/json.ts";
import { cel, celExtensions, lazily } from "../values/libraries.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";
import { LinearRegExp } from "../values/regex.ts";
import { bounded } from "../values/size.ts";
import { didYouMean, messageOf, shorten } from "../values/text.ts";
import { methods } from "./cel-methods.ts";
import { readingsIn } from "./cel-readings.ts";
import { fromCel, joinLists, toCel } from "./cel-values.ts";
import { type Environment, Expression, Meter, type Reading } from "./expression.ts";

type Node = ReturnType<typeof parse>["expr"];

// Evaluation is synchronous, so one meter at a time is in use.
let meter = new Meter();

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "_+_": (left, right) => left + right,
  "_-_": (left, right) => left - right,
  "_*_": (left, right) => left * right,
  "_/_": (left, right) => left / right,
};

const hasKey = (map: CelValue, key: CelValue): boolean => cel().isCelMap(map) && map.get(key as string) !== undefined;

function checkJoined({ length: left }: { length: number }, { length: right }: { length: number }): void {
  if (left + right > MAX_VALUE_BYTES) throw new Error(`the joined text is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
}

function spendOnText(value: CelValue): void {
  if (typeof value === "string" || value instanceof Uint8Array) meter.spend(value.length / 64);
}

/** Comparing two values may visit every part of them. */
function spendOnParts(value: CelValue): void {
  meter.spend(1 / 4);
  if (cel().isCelList(value)) for (const element of value) spendOnParts(element);
  else if (cel().isCelMap(value)) for (const [, child] of value) spendOnParts(child);
  else meter.spendOn(value);
}

const environment = lazily((): CelEnv => {
  const { CelScalar, celEnv, celFunc, listType, mapType } = cel();
  const { BOOL, BYTES, DOUBLE, DYN, INT, STRING } = CelScalar;
  const LIST = listType(DYN);
  const MAP = mapType(DYN, DYN);

  /** A function that charges for its operand, and hands it on. */
  const toll = (name: string, spend: (value: CelValue) => void): ReturnType<typeof celFunc> =>
    celFunc(name, [DYN], DYN, (value) => {
      spend(value);
      return value;
    });

  return celEnv({
    re2: { compile: (pattern) => new LinearRegExp(pattern, (operations) => meter.spend(operations)) },
    funcs: [
      ...celExtensions().strings,
      ...methods(),
      ...Object.entries(ARITHMETIC).flatMap(([operator, apply]) => [
        celFunc(operator, [INT, DOUBLE], DOUBLE, (left, right) => apply(Number(left), right)),
        celFunc(operator, [DOUBLE, INT], DOUBLE, (left, right) => apply(left, Number(right))),
      ]),
      // The library's own nests one list in the next, and overflows the stack on a few thousand elements.
      celFunc("_+_", [LIST, LIST], LIST, (left, right) => {
        const [joined, copied] = joinLists(left, right);
        meter.spend(copied / 8);
        return joined;
      }),
      celFunc("_+_", [STRING, STRING], STRING, (left, right) => {
        checkJoined(left, right);
        return left + right;
      }),
      celFunc("_+_", [BYTES, BYTES], BYTES, (left, right) => {
        checkJoined(left, right);
        meter.spend((left.length + right.length) / 256);
        return Buffer.concat([left, right]);
      }),
      // The library's `has` and `in` take a null value for a missing key.
      celFunc("@has", [DYN, STRING], BOOL, hasKey),
      celFunc("@in", [STRING, MAP], BOOL, (key, map) => hasKey(map, key)),
      celFunc("@pass", [BOOL, INT], BOOL, (proceed, operations) => {
        meter.spend(Number(operations));
        return proceed;
      }),
      toll("@scan", (value) =>
        cel().isCelList(value) || cel().isCelMap(value) ? meter.spend(value.size / 8) : meter.spendOn(value),
      ),
      toll("@search", (value) => cel().isCelList(value) && meter.spend(value.size / 8)),
      toll("@compare", spendOnParts),
      toll("@count", spendOnText),
    ],
  });
});

/** Calls whose cost does not grow with their operands, or that count it themselves. */
const CHEAP = new Set([
  "_[_]",
  "_?_:_",
  "_&&_",
  "_||_",
  "!_",
  "-_",
  "_-_",
  "_*_",
  "_/_",
  "_%_",
  "_+_",
  "type",
  "@not_strictly_false",
]);

const nodeOf = (exprKind: object): Node => ({ $typeName: "cel.expr.Expr", id: 0n, exprKind }) as Node;
const call = (name: string, ...args: Node[]): Node => nodeOf({ case: "callExpr", value: { function: name, args } });
const constant = (kind: string, value: unknown): Node =>
  nodeOf({ case: "constExpr", value: { constantKind: { case: kind, value } } });
const isConstant = ({ exprKind }: Node): boolean => exprKind.case === "constExpr";
const charged = (toll: string, node: Node): Node => (isConstant(node) ? node : call(toll, node));

/** What a call's operand is charged for, by its position. */
function tollOf(name: string, position: number): string {
  if (name === "size") return "@count";
  if (name === "@in") return position === 0 ? "@compare" : "@search";
  return isEquality(name) ? "@compare" : "@scan";
}

const isEquality = (name: string): boolean => name === "_==_" || name === "_!=_";

/** Rewrites the tree so that loops and scans are counted, and returns its size. */
function instrument(node: Node | undefined, names: Set<string>): number {
  const sum = (...children: (Node | undefined)[]): number =>
    children.reduce((total, child) => total + instrument(child, names), 1);
  const { exprKind } = node ?? {};
  if (!node || !exprKind) return 0;
  switch (exprKind.case) {
    case "identExpr":
      names.add(exprKind.value.name);
      return 1;
    case "selectExpr": {
      const { operand, field, testOnly } = exprKind.value;
      if (testOnly && operand) node.exprKind = call("@has", operand, constant("stringValue", field)).exprKind;
      return sum(operand);
    }
    case "listExpr":
      return sum(...exprKind.value.elements);
    case "structExpr":
      return sum(
        ...exprKind.value.entries.flatMap(({ keyKind, value }) => [
          value,
          keyKind.case === "mapKey" ? keyKind.value : undefined,
        ]),
      );
    case "callExpr": {
      const { value } = exprKind;
      const size = sum(value.target, ...value.args);
      if (CHEAP.has(value.function) || (isEquality(value.function) && value.args.some(isConstant))) return size;
      value.args = value.args.map((operand, position) => charged(tollOf(value.function, position), operand));
      // `strings.quote(x)` is a namespace, not a value.
      if (value.target && value.function !== "quote") value.target = charged(tollOf(value.function, 0), value.target);
      return size;
    }
    case "comprehensionExpr": {
      const { value } = exprKind;
      const size = sum(value.iterRange, value.accuInit, value.result);
      const inner = new Set<string>();
      const pass = 1 + instrument(value.loopCondition, inner) + instrument(value.loopStep, inner);
      for (const name of inner) if (name !== value.iterVar) names.add(name);
      value.iterRange &&= charged("@scan", value.iterRange);
      value.loopCondition &&= call("@pass", value.loopCondition, constant("int64Value", BigInt(Math.ceil(pass / 8))));
      return size + pass;
    }
    default:
      return 1;
  }
}

export class CelExpression extends Expression {
  override readonly readings: readonly Reading[];
  readonly #names = new Set<string>();
  readonly #size: number;
  readonly #program: (bindings: Record<string, CelValue>) => ReturnType<ReturnType<typeof plan>>;

  constructor(source: string) {
    super(source.trim());
    try {
      // The parser ends a comment only at a line break.
      const parsed = cel().parse(`${this.source}\n`);
      this.readings = readingsIn(parsed.expr);
      this.#size = instrument(parsed.expr, this.#names);
      this.#program = cel().plan(environment(), parsed);
    } catch (error) {
      const cause = shorten(messageOf(error).replace(/^<input>:/, "at "), 200);
      throw new Error(`CEL syntax error in "${shorten(this.source, 80)}": ${cause}`);
    }
  }

  evaluate({ names, meter: stepMeter }: Environment): Json {
    const bindings: Record<string, CelValue> = Object.create(null);
    for (const name of this.#names) {
      const value = names[name];
      if (value !== undefined) bindings[name] = toCel(value);
    }
    meter = stepMeter;
    meter.beginExpression();
    const result = this.#program(bindings);
    // CEL's `||` can swallow the meter's error, so it is asked once more.
    meter.spend(this.#size / 8);
    if (!cel().isCelError(result)) return bounded(fromCel(result, meter));
    const unknown = [...this.#names].find((name) => !(name in bindings) && !name.startsWith("@"));
    const cause =
      result.message === "unresolved attribute" && unknown
        ? `unknown name ${unknown}${didYouMean(unknown, Object.keys(names))}`
        : result.message;
    throw new Error(`CEL error in "${shorten(this.source, 80)}": ${cause}`);
  }
}
