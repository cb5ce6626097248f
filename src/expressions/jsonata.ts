import type jsonata from "jsonata";
import { fingerprint, isObject, type Json, mapValues, TooDeepError } from "../values/json.ts";
import { jsonataParser, lazily } from "../values/libraries.ts";
import { inMib, MAX_JSON_DEPTH, MAX_VALUE_BYTES } from "../values/limits.ts";
import { LinearRegExp } from "../values/regex.ts";
import { bounded } from "../values/size.ts";
import { messageOf, shorten } from "../values/text.ts";
import { admit, type Environment, Expression, type Meter, type Reading, syntaxFaultOf } from "./expression.ts";
import { isView, markOperandsOf, type Node, pictureCost, Scales, TARGET, TOLLS, viewer } from "./jsonata-cost.ts";
import { readingsIn, rootsOf } from "./jsonata-readings.ts";
import { settle } from "./lazy.ts";

const MAX_SEQUENCE = 1_000_000;
/** JSONata's `stack` counts the levels of a recursion, but also the keys of a grouping, which it evaluates together. */
const MAX_OPEN_EVALUATIONS = 100_000;
const EXIT_HOOK = Symbol.for("jsonata.__evaluate_exit");

/** The part of JSONata's frame that the functions below reach through `this`. */
interface Frame {
  base: Frame;
  timestamp: Date;
  lookup(name: string): unknown;
}
type Focus = { environment: Frame };

// The space keeps an expression from naming or rebinding it.
const RUN = "stepwell run";
type Evaluation = Environment & { scales: Scales };
const runOf = (frame: Frame): Evaluation => frame.base.lookup(RUN) as Evaluation;

function regexEngineOf({ meter }: Environment): unknown {
  // JSONata calls it with `new`.
  function Engine(pattern: RegExp): LinearRegExp {
    return new LinearRegExp(pattern, (operations, key) => meter.spend(operations, key));
  }
  return Engine;
}

const builtIn = (name: string): Promise<{ implementation(...args: unknown[]): Json }> =>
  jsonataParser()(name).evaluate(null);
const toMillis = lazily(() => builtIn("$toMillis"));
const pad = lazily(() => builtIn("$pad"));

/** The functions of `TOLLS`, each of which now pays before it works. */
const tolled = lazily(async () => {
  const entries = Object.entries(TOLLS).map(async ([name, toll]) => {
    const original = await builtIn(`$${name}`);
    // JSONata reads the parameters' names from the source for `$f(?, 1)`, and their number for `$map(list, $f)`.
    function implementation(this: Focus, a: never, b: never, c: never, d: never): Json {
      runOf(this.environment).meter.spend(toll(a, b, c));
      return original.implementation.call(this, a, b, c, d);
    }
    Object.defineProperty(implementation, "length", { value: original.implementation.length });
    return [name, { ...original, implementation }];
  });
  return Object.fromEntries(await Promise.all(entries));
});

/** Replaces each function that reads the host's clock, zone or random numbers, or whose cost has no bound. */
function makeRepeatable(expression: jsonata.Expression): void {
  const define = (name: string, signature: string, implementation: (this: Focus, ...args: never[]) => unknown): void =>
    expression.registerFunction(name, implementation as () => unknown, signature);

  define("random", "<:n>", function () {
    return runOf(this.environment).random();
  });
  define("shuffle", "<a:a>", function (list?: Json[]) {
    const { random } = runOf(this.environment);
    const drawn = list?.map((element) => ({ element, rank: random() }));
    return drawn?.sort((a, b) => a.rank - b.rank).map(({ element }) => element);
  });
  define("toMillis", "<s-s?:n>", async function (timestamp?: string, picture?: string) {
    runOf(this.environment).meter.spend(pictureCost(picture));
    const zoneless = picture === undefined && /T[\d:.]+$/.test(timestamp ?? "");
    return (await toMillis()).implementation.call(this, zoneless ? `${timestamp}Z` : timestamp, picture);
  });
  define("pad", "<s-ns?:s>", async function (text?: string, width = 0, filler?: string) {
    if (Math.abs(width) * (filler?.length || 1) > MAX_VALUE_BYTES)
      throw new Error(`the padded text is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
    return (await pad()).implementation.call(this, text, width, filler);
  });
  define("distinct", "<x:x>", function (list?: Json) {
    if (!Array.isArray(list)) return list;
    runOf(this.environment).meter.spend(list.length);
    const firsts = new Map<string, Json>();
    for (const element of list) {
      const key = fingerprint(element);
      if (!firsts.has(key)) firsts.set(key, element);
    }
    return Object.assign([...firsts.values()], "sequence" in list && { sequence: true });
  });
  expression.assign(Symbol.for("jsonata.__createFrame_push") as never, (outer: Frame, frame: Frame) => {
    Object.defineProperty(frame, "timestamp", { get: () => new Date(runOf(frame).now), set() {} });
    if (!outer.base) Object.defineProperty(frame, "RegexEngine", { get: () => regexEngineOf(runOf(frame)), set() {} });
  });
  expression.assign(EXIT_HOOK as never, (node: Node, _input: unknown, frame: Frame, result: unknown) => {
    const { scales, meter } = runOf(frame);
    scales.charge(node, result);
    return meter.rest();
  });
}

function toJson(value: unknown, meter: Meter, depth = 0): Json {
  meter.spend(1 / 16);
  if (depth > MAX_JSON_DEPTH) throw new TooDeepError();
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${value} is not a JSON number`);
  if (isView(value)) return settle(value[TARGET]);
  if (typeof value === "function" || (isObject(value) && (value._jsonata_lambda || value._jsonata_function))) {
    throw new Error("a function is not a JSON value");
  }
  if (Array.isArray(value)) return Array.from(value, (element) => toJson(element, meter, depth + 1));
  return isObject(value) ? mapValues(value, (child) => toJson(child, meter, depth + 1)) : ((value ?? null) as Json);
}

/** Checks the patterns of a tree, and marks the operands that cost a walk. */
function prepare(node: unknown, seen = new Set<unknown>()): void {
  if (node instanceof RegExp) new LinearRegExp(node);
  else if (typeof node === "object" && node !== null && !seen.has(node)) {
    seen.add(node);
    markOperandsOf(node as Node);
    for (const child of Object.values(node)) prepare(child, seen);
  }
}

export class JsonataExpression extends Expression {
  override readonly roots: readonly string[];
  override readonly readings: readonly Reading[];
  readonly #compiled: jsonata.Expression;
  #isTolled = false;

  constructor(source: string) {
    super(source.trim());
    admit(this.source, 200, 1);
    const options = { stack: MAX_OPEN_EVALUATIONS, sequence: MAX_SEQUENCE };
    try {
      this.#compiled = jsonataParser()(source, options as jsonata.JsonataOptions);
      prepare(this.#compiled.ast());
    } catch (error) {
      throw new Error(`JSONata syntax error in ${this.#shown}: ${syntaxFaultOf(error)}`);
    }
    this.roots = rootsOf(this.#compiled.ast());
    this.readings = readingsIn(this.#compiled.ast());
    makeRepeatable(this.#compiled);
  }

  get #shown(): string {
    return `\${ ${shorten(this.source, 80)} }`;
  }

  async evaluate(environment: Environment): Promise<Json> {
    const { names, meter } = environment;
    const evaluation: Evaluation = { ...environment, scales: new Scales(meter) };
    if (!this.#isTolled) for (const [name, func] of Object.entries(await tolled())) this.#compiled.assign(name, func);
    this.#isTolled = true;
    meter.beginExpression();
    try {
      const result = await this.#compiled.evaluate(viewer(meter)(names), { [RUN]: evaluation });
      if (result === undefined) throw new Error("it has no result");
      return bounded(toJson(result, meter));
    } catch (error) {
      throw new Error(`JSONata error in ${this.#shown}: ${messageOf(error)}`);
    }
  }
}
