import type { CelEnv, CelValue, parse, plan } from "@bufbuild/cel";
import type { Json } from "../values/json.ts";
import { cel, celExtensions, lazily } from "../values/libraries.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";
import { LinearRegExp } from "../values/regex.ts";
import { bounded } from "../values/size.ts";
import { didYouMean, shorten } from "../values/text.ts";
import { withoutStacks } from "../values/work.ts";
import { spendOnScan, tolled, weightOf } from "./cel-cost.ts";
import { methods } from "./cel-methods.ts";
import { readingsIn } from "./cel-readings.ts";
import { fromCel, joinLists, toCel } from "./cel-values.ts";
import { admit, type Environment, Expression, Meter, type Reading, syntaxFaultOf } from "./expression.ts";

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

  const standard = celEnv({ funcs: [...celExtensions().strings, ...methods()] }).funcs;

  return celEnv({
    re2: { compile: (pattern) => new LinearRegExp(pattern, (operations, key) => meter.spend(operations, key)) },
    funcs: [
      ...tolled(standard, () => meter),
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
      toll("@scan", (value) => spendOnScan(value, meter)),
      toll("@compare", (value) => meter.spend(weightOf(value))),
      toll("@count", (value) => cel().isCelList(value) || spendOnScan(value, meter, 4)),
    ],
  });
});

/** Calls whose cost does not grow with their operands, or that count it themselves. */
const CHEAP = new Set([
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

/** Where a key stands among the operands. */
const BY_KEY = new Map([
  ["_[_]", 1],
  ["@in", 0],
]);

const nodeOf = (exprKind: object): Node => ({ $typeName: "cel.expr.Expr", id: 0n, exprKind }) as Node;
const call = (name: string, ...args: Node[]): Node => nodeOf({ case: "callExpr", value: { function: name, args } });
const constant = (kind: string, value: unknown): Node =>
  nodeOf({ case: "constExpr", value: { constantKind: { case: kind, value } } });
const isConstant = ({ exprKind }: Node): boolean => exprKind.case === "constExpr";
const charged = (toll: string, node: Node): Node => (isConstant(node) ? node : call(toll, node));

/** What a call's operands are charged for. */
function tollOf(name: string): string {
  if (name === "size") return "@count";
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
      // To look a text up, all of it is read.
      if (BY_KEY.has(value.function)) {
        const at = BY_KEY.get(value.function) as number;
        value.args[at] = charged("@scan", value.args[at] as Node);
        return size;
      }
      if (CHEAP.has(value.function) || (isEquality(value.function) && value.args.some(isConstant))) return size;
      value.args = value.args.map((operand) => charged(tollOf(value.function), operand));
      // `strings.quote(x)` is a namespace, not a value.
      if (value.target && value.function !== "quote") value.target = charged(tollOf(value.function), value.target);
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
    admit(this.source, 60, 4);
    try {
      // The parser ends a comment only at a line break.
      const parsed = cel().parse(`${this.source}\n`);
      this.readings = readingsIn(parsed.expr);
      this.#size = instrument(parsed.expr, this.#names);
      this.#program = cel().plan(environment(), parsed);
    } catch (error) {
      const cause = shorten(syntaxFaultOf(error).replace(/^<input>:/, "at "), 200);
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
    const result = withoutStacks(() => this.#program(bindings));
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
