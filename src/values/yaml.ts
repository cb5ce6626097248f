import {
  type Alias,
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  type LineCounter,
  type Node,
  type Pair,
  Parser,
  type Tags,
  visit,
  YAMLParseError,
} from "yaml";
import { asText, fromBigInt, isObject, type Json, type JsonObject, TooDeepError } from "./json.ts";
import { inMib, MAX_JSON_DEPTH, MAX_VALUE_BYTES, MAX_YAML_TOKENS } from "./limits.ts";
import { withoutStacks } from "./work.ts";

/** Besides its collections, the parser holds the document and a scalar. */
const MAX_OPEN_TOKENS = MAX_JSON_DEPTH + 2;
/** JSON has no ordered map, and the library's compares each key with all others. It stays a list of pairs. */
const ORDERED_MAP = { tag: "tag:yaml.org,2002:omap", collection: "seq" } as const;

/** The library's time and memory go by tokens, and a text may be nearly all tokens. */
function* tokensOf(text: string, maxTokens: number, lines?: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines?.addNewLine);
  let count = 0;
  lines?.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    if (++count > maxTokens) throw new Error(`the YAML is over the limit of ${maxTokens} tokens`);
    if (parser.stack.length > MAX_OPEN_TOKENS) throw new TooDeepError();
    yield* parser.next(lexeme);
  }
  yield* parser.end();
}

/** YAML 1.2, which JSON is part of, with merge keys. Duplicate keys are left to the caller. Throws past a limit. */
export function parseYaml(written: string, lines?: LineCounter, maxTokens = MAX_YAML_TOKENS): Document.Parsed {
  // YAML counts a bare CR as a line break, and the library does not.
  const text = written.replace(/\r(?!\n)/g, "\n");
  const customTags = (tags: Tags): Tags => [ORDERED_MAP, ...tags];
  const composer = new Composer({ merge: true, intAsBigInt: true, uniqueKeys: false, customTags });
  const [first, second] = withoutStacks(() => {
    const documents = composer.compose(tokensOf(text, maxTokens, lines), true, text.length);
    return [documents.next().value as Document.Parsed, documents.next().value];
  });
  if (second) {
    const [start, end] = second.range;
    first.errors.push(new YAMLParseError([start, end], "MULTIPLE_DOCS", "the text holds several documents"));
  }
  return first;
}

/** What each alias stands for. The library would search the whole document for each. */
export function anchoredIn(document: Document.Parsed): Map<Alias, Node | undefined> {
  const anchors = new Map<string | undefined, Node>();
  const anchored = new Map<Alias, Node | undefined>();
  visit(document, {
    Alias: (_, alias) => void anchored.set(alias, anchors.get(alias.source)),
    Value: (_, node) => void anchors.set(node.anchor, node),
  });
  return anchored;
}

export const isMergeKey = (key: unknown): boolean => isScalar(key) && typeof key.value === "symbol";

/** Far past any number that JSON holds. To write one out again takes more than linear time. */
const MAX_DIGITS = 1000;

function scalarToJson(value: unknown, source = ""): Json {
  if (typeof value === "bigint") return source.length > MAX_DIGITS ? source : fromBigInt(value);
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${value} is not a JSON number`);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  return typeof value === "symbol" ? source : ((value ?? null) as Json);
}

/** Expands the aliases, up to a size that stops a few lines from growing without bound. */
export function yamlToJson(document: Document.Parsed, maxBytes = MAX_VALUE_BYTES, maxValues = MAX_YAML_TOKENS): Json {
  const enclosing = new Set<unknown>();
  let anchored: Map<Alias, Node | undefined> | undefined;
  let [bytes, values] = [0, 0];

  function count(size: number): void {
    bytes += size;
    if (bytes <= maxBytes && ++values <= maxValues) return;
    const limit = bytes > maxBytes ? inMib(maxBytes) : `${maxValues} values`;
    throw new Error(`with its aliases expanded, the YAML is over the limit of ${limit}`);
  }

  function follow(alias: Alias): Node {
    anchored ??= anchoredIn(document);
    const node = anchored.get(alias);
    if (!node) throw new Error(`*${alias.source} is an alias, but no anchor &${alias.source} comes before it`);
    if (enclosing.has(node)) throw new Error("an alias refers to a value that contains it");
    return node;
  }

  function expandPairs(pairs: Pair[]): JsonObject {
    const entries = new Map<string, Json>();
    for (const { key, value } of pairs) {
      if (!isMergeKey(key)) entries.set(asText(expand(key) ?? ""), expand(value));
      else
        for (const merged of [expand(value)].flat()) {
          if (!isObject(merged)) throw new Error("<< must name a map, or a list of maps");
          for (const [name, child] of Object.entries(merged)) {
            count(0);
            if (!entries.has(name)) entries.set(name, child);
          }
        }
    }
    return Object.fromEntries(entries);
  }

  function expand(node: unknown): Json {
    if (isAlias(node)) return expand(follow(node));
    if (!isSeq(node) && !isMap(node) && !isPair(node)) {
      const value = isScalar(node) ? scalarToJson(node.value, node.source) : null;
      count(typeof value === "string" ? value.length + 1 : 2);
      return value;
    }
    count(2);
    if (enclosing.size >= MAX_JSON_DEPTH) throw new TooDeepError();
    enclosing.add(node);
    const expanded = isSeq(node) ? node.items.map(expand) : expandPairs(isMap(node) ? node.items : [node]);
    enclosing.delete(node);
    return expanded;
  }

  return expand(document.contents);
}
