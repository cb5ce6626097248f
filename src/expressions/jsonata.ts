import type jsonata from "jsonata";
import { fingerprint, isObject, type Json, mapValues, TooDeepError } from "../values/json.ts";
import { jsonataParser, lazily } from "../values/libraries.ts";
import { inMib, MAX_JSON_DEPTH, MAX_VALUE_BYTES } from "../values/limits.ts";
import { LinearRegExp } from "../values/regex.ts";
import { bounded } from "../values/size.ts";
import { messageOf, shorten } from "../values/text.ts";
import { type Environment, Expression, type Meter } from "./expression.ts";
import { isLazy, lazyObject } from "./lazy.ts";

const MAX_SEQUENCE = 1_000_000;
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
const runOf = (frame: Frame): Environment => frame.base.lookup(RUN) as Environment;

const builtIn = (name: string): Promise<{ implementation(...args: unknown[]): Json }> =>
  jsonataParser()(name).evaluate(null);
const toMillis = lazily(() => builtIn("$toMillis"));
const pad = lazily(() => builtIn("$pad"));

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
  expression.assign(Symbol.for("jsonata.__createFrame_push") as never, (_: Frame, frame: Frame) => {
    Object.defineProperty(frame, "timestamp", { get: () => new Date(runOf(frame).now), set() {} });
  });
  expression.assign(EXIT_HOOK as never, (_node: unknown, _input: unknown, frame: Frame, result: unknown) => {
    const { meter } = runOf(frame);
    meter.spend(1);
    if (!isView(result)) meter.spendOn(result);
  });
}

const TARGET = Symbol("target");
const isView = (value: unknown): value is { [TARGET]: Json } =>
  typeof value === "object" && value !== null && (value as { [TARGET]?: Json })[TARGET] !== undefined;

/** JSONata marks and grows the arrays that it is given, and calls objects with these keys, so it gets a view. */
function viewer(meter: Meter): (value: Json) => Json {
  function childOf(target: object, key: string | symbol): Json | undefined {
    if (key === "_jsonata_lambda" || key === "_jsonata_function") return undefined;
    meter.spend(1 / 16);
    return view(Reflect.get(target, key));
  }
  const traps: ProxyHandler<object> = {
    get: (target, key) => (key === TARGET ? target : childOf(target, key)),
    set: () => true,
  };
  /** A proxy asks its target about each key that is merely probed, such as `then`, which memory would have to fetch. */
  const lazyView = (object: object): Json =>
    lazyObject(
      () => Object.keys(object),
      (key) => (Object.hasOwn(object, key) ? childOf(object, key) : undefined),
      (key) => childOf(object, key),
    );
  function view(value: Json): Json {
    if (typeof value !== "object" || value === null) return value;
    if (isLazy(value)) return lazyView(value);
    return Array.isArray(value) && value.length === 0 ? [] : (new Proxy(value, traps) as Json);
  }
  return view;
}

function toJson(value: unknown, meter: Meter, depth = 0): Json {
  meter.spend(1 / 16);
  if (depth > MAX_JSON_DEPTH) throw new TooDeepError();
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${value} is not a JSON number`);
  if (isView(value)) return value[TARGET];
  if (typeof value === "function" || (isObject(value) && (value._jsonata_lambda || value._jsonata_function))) {
    throw new Error("a function is not a JSON value");
  }
  if (Array.isArray(value)) return Array.from(value, (element) => toJson(element, meter, depth + 1));
  return isObject(value) ? mapValues(value, (child) => toJson(child, meter, depth + 1)) : ((value ?? null) as Json);
}

type Node = { type?: string; value?: unknown; steps?: Node[]; [key: string]: unknown };

/** Keys under which an expression is evaluated against the same input as its parent. */
const SAME_INPUT = ["lhs", "rhs", "expression", "expressions", "arguments", "condition", "then", "else", "body"];

function rootsOf(node: unknown): string[] {
  if (Array.isArray(node)) return node.flatMap(rootsOf);
  if (typeof node !== "object" || node === null) return [];
  const { type, value, steps } = node as Node;
  if (type === "name") return [String(value)];
  if (type === "path") return rootsOf(steps?.[0]);
  return SAME_INPUT.flatMap((key) => rootsOf((node as Node)[key]));
}

function checkPatterns(node: unknown, seen = new Set<unknown>()): void {
  if (node instanceof RegExp) new LinearRegExp(node);
  else if (typeof node === "object" && node !== null && !seen.has(node)) {
    seen.add(node);
    for (const child of Object.values(node)) checkPatterns(child, seen);
  }
}

export class JsonataExpression extends Expression {
  override readonly roots: readonly string[];
  readonly #compiled: jsonata.Expression;

  constructor(source: string) {
    super(source.trim());
    const options = { RegexEngine: LinearRegExp, stack: 2000, sequence: MAX_SEQUENCE };
    try {
      this.#compiled = jsonataParser()(source, options as unknown as jsonata.JsonataOptions);
      checkPatterns(this.#compiled.ast());
    } catch (error) {
      throw new Error(`JSONata syntax error in ${this.#shown}: ${messageOf(error)}`);
    }
    this.roots = rootsOf(this.#compiled.ast());
    makeRepeatable(this.#compiled);
  }

  get #shown(): string {
    return `\${ ${shorten(this.source, 80)} }`;
  }

  async evaluate(environment: Environment): Promise<Json> {
    const { names, meter } = environment;
    meter.beginExpression();
    try {
      const result = await this.#compiled.evaluate(viewer(meter)(names), { [RUN]: environment });
      if (result === undefined) throw new Error("it has no result");
      return bounded(toJson(result, meter));
    } catch (error) {
      throw new Error(`JSONata error in ${this.#shown}: ${messageOf(error)}`);
    }
  }
}
