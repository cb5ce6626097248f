import { isObject, type Json, tryParseJson, valueAt } from "../values/json.ts";
import { didYouMean, shorten } from "../values/text.ts";
import { admit, type Environment, Expression, type Reading } from "./expression.ts";
import { follow, settle } from "./lazy.ts";

/** `a.b.0.c`, `a.b[0].c` or a JSON pointer. */
export function parsePath(path: string): string[] {
  if (path.startsWith("/")) {
    const tokens = path.slice(1).split("/");
    return tokens.map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
  }
  const keys = path.replaceAll(/\[(\d+)\]/g, ".$1").split(".");
  if (keys.every((key) => /^[^\s{}[\]()"'|]+$/.test(key))) return keys;
  throw new Error(
    `"${shorten(path, 200)}" is not a path: write a.b.0.c or a JSON pointer, and use CEL: or \${…} to compute a value`,
  );
}

/** What stands between `{{` and `}}`: a path, and after `|` a fallback for when it is missing. */
export class PathExpression extends Expression {
  readonly keys: string[];
  override readonly readings: readonly Reading[];
  readonly #fallback: Json | undefined;

  constructor(source: string) {
    admit(source, 15, 1 / 2);
    const bar = source.indexOf("|");
    super((bar < 0 ? source : source.slice(0, bar)).trim());
    this.keys = parsePath(this.source);
    this.readings = [{ keys: this.keys, mayBeMissing: bar >= 0 }];
    if (bar >= 0) {
      const fallback = source.slice(bar + 1).trim();
      const parsed = tryParseJson(fallback);
      this.#fallback = parsed === undefined ? fallback : parsed;
    }
  }

  evaluate({ names }: Pick<Environment, "names">): Json {
    const value = follow(names, this.keys);
    if (value !== undefined) return settle(value);
    if (this.#fallback !== undefined) return this.#fallback;
    const missing = this.keys.findIndex((_, index) => valueAt(names, this.keys.slice(0, index + 1)) === undefined);
    const parent = valueAt(names, this.keys.slice(0, missing));
    const isListable = isObject(parent) && parent !== names.memory;
    const hint = isListable ? didYouMean(this.keys[missing] ?? "", Object.keys(parent)) : "";
    throw new Error(`missing path ${shorten(this.source, 200)}${hint}`);
  }
}
