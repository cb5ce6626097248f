/** The text of a YAML or JSON file, and where in it each value stands. */
import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  visit,
  type YAMLError,
} from "yaml";
import { type Json, type Path, TooDeepError } from "../values/json.ts";
import { inMib, MAX_DIAGNOSTICS, MAX_DOCUMENT_BYTES, MAX_JSON_DEPTH } from "../values/limits.ts";
import { messageOf, shorten, withoutBom } from "../values/text.ts";
import { anchoredIn, isMergeKey, parseYaml, yamlToJson } from "../values/yaml.ts";
import { placeOf } from "./places.ts";
import type { Problem } from "./report.ts";

export interface Diagnostic {
  severity: Problem["severity"];
  file: string;
  line: number;
  column: number;
  message: string;
  /** The step that it is about, such as `each.get`. */
  step?: string;
  /** The keys that lead to it. A fault in the text itself has none. */
  path?: (string | number)[];
}

export const formatDiagnostic = ({ file, line, column, severity, message }: Diagnostic): string =>
  `${file}:${line}:${column}: ${severity}: ${message}`;

export const hasErrors = (diagnostics: Diagnostic[]): boolean =>
  diagnostics.some(({ severity }) => severity === "error");

const TOO_DEEP = `the document is nested deeper than the limit of ${MAX_JSON_DEPTH} levels`;

const MAX_MESSAGE_LENGTH = 2000;

const QUOTE_CRON = 'YAML cannot read a value that starts with * or @; put the pattern in quotes: "*/5 * * * *"';

const MERGE = String(Symbol("<<"));
const keyOf = (key: unknown): string => String(isScalar(key) ? (key.value ?? "") : key);

/** Of very many problems, the first errors, and one that counts the rest. */
function foremost(problems: Problem[]): Problem[] {
  if (problems.length <= MAX_DIAGNOSTICS) return problems;
  const ranked = problems.toSorted((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
  const message = `${problems.length - MAX_DIAGNOSTICS} more problems are not shown`;
  return [...ranked.slice(0, MAX_DIAGNOSTICS), { ...(ranked[MAX_DIAGNOSTICS] as Problem), message }];
}

export class Source {
  /** Undefined if the text cannot be read; `faults` says why. */
  readonly value: Json | undefined;
  readonly faults: Diagnostic[] = [];
  readonly #text: string;
  readonly #lines = new LineCounter();
  /** By map, so that placing many faults does not search it for each. */
  readonly #pairs = new Map<Node, Map<string, Pair>>();
  readonly #document: Document.Parsed | undefined;
  readonly #anchored = new Map<Alias, Node | undefined>();

  constructor(
    readonly file: string,
    readonly written: string,
  ) {
    const text = withoutBom(written);
    this.#text = text;
    try {
      if (Buffer.byteLength(text) > MAX_DOCUMENT_BYTES)
        throw new Error(`the document is over the limit of ${inMib(MAX_DOCUMENT_BYTES)}`);
      if (text.includes("\0")) throw new Error("the file is not UTF-8 text; save it as UTF-8");
      this.#document = parseYaml(text, this.#lines);
      this.#anchored = anchoredIn(this.#document);
      for (const error of this.#document.errors.slice(0, MAX_DIAGNOSTICS))
        this.#fault(error.pos[0], explain(error, text));
      const unreadable = this.faults.length > 0 || !this.#checkNodes(this.#document);
      this.value = unreadable ? undefined : yamlToJson(this.#document, 2 * MAX_DOCUMENT_BYTES);
    } catch (error) {
      this.#fault(0, error instanceof TooDeepError ? TOO_DEEP : messageOf(error));
    }
  }

  /** Places problems whose paths start at `base`, in the order of the text. */
  diagnose(problems: Problem[], base: Path = []): Diagnostic[] {
    return foremost(problems)
      .map(({ severity, message, path, atKey }) => {
        const offset = this.#offsetOf([...base, ...path], atKey);
        // Such a line may well be YAML, and mean something else.
        const slip = severity === "error" && slipIn(lineAt(this.#text, offset));
        return {
          ...this.#position(offset),
          severity,
          message: shorten(message, MAX_MESSAGE_LENGTH) + (slip ? `; ${slip}` : ""),
          step: placeOf(path).site,
          path: [...base, ...path],
        };
      })
      .sort((a, b) => a.line - b.line || a.column - b.column);
  }

  #position(offset: number): Pick<Diagnostic, "file" | "line" | "column"> {
    const { line, col } = this.#lines.linePos(offset);
    return { file: this.file, line: line || 1, column: col || 1 };
  }

  #fault(offset: number, message: string): void {
    const [position, last] = [this.#position(offset), this.faults.at(-1)];
    if (message === QUOTE_CRON && last?.message === message && last.line === position.line) return;
    if (this.faults.length < MAX_DIAGNOSTICS)
      this.faults.push({ ...position, severity: "error", message: shorten(message, MAX_MESSAGE_LENGTH) });
  }

  /** Reports repeated keys, and says whether all keys are plain and all aliases have an anchor. */
  #checkNodes(document: Document.Parsed): boolean {
    let plain = true;
    visit(document, {
      Alias: (_, alias) => {
        if (this.#anchored.get(alias)) return;
        const { source, range } = alias;
        plain = false;
        this.#fault(range?.[0] ?? 0, `*${source} is an alias, but no anchor &${source} comes before it`);
      },
      Map: (_, map) => {
        const seen = new Set<string>();
        for (const { key } of map.items) {
          const offset = (key as Node | null)?.range?.[0] ?? map.range?.[0] ?? 0;
          if (isMap(key) || isSeq(key)) {
            plain = false;
            this.#fault(
              map.range?.[0] ?? offset,
              'YAML reads an unquoted {{ … }} as a map; put the value in quotes: "{{ … }}"',
            );
          } else if (isScalar(key) && !isMergeKey(key) && seen.size === seen.add(keyOf(key)).size) {
            this.#fault(offset, `the key "${keyOf(key)}" is written twice`);
          }
        }
      },
    });
    return plain;
  }

  #resolve(node: unknown): unknown {
    return isAlias(node) ? this.#anchored.get(node) : node;
  }

  /** A map's own entry, else the one that a merge key brings in. */
  #pairOf(node: unknown, key: string): Pair | undefined {
    if (!isMap(node)) return undefined;
    const pairs = this.#pairs.get(node) ?? new Map(node.items.map((item) => [keyOf(item.key), item]));
    this.#pairs.set(node, pairs);
    const own = pairs.get(key);
    if (own) return own;
    const merged = pairs.get(MERGE)?.value;
    const sources = isSeq(merged) ? merged.items : [merged];
    return sources.map((source) => this.#pairOf(this.#resolve(source), key)).find(Boolean);
  }

  /** Of the deepest part of the path that the text holds. A map that spans lines is shown at its key. */
  #offsetOf(path: Path, atKey = false): number {
    let node: unknown = this.#document?.contents;
    let offset = (node as Node | null)?.range?.[0] ?? 0;
    for (const [depth, key] of path.entries()) {
      node = this.#resolve(node);
      const pair = this.#pairOf(node, String(key));
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const showsKey = pair && ((atKey && depth === path.length - 1) || !isScalar(node));
      const range = ((showsKey ? pair.key : node) as Node | undefined)?.range;
      if (!range) break;
      offset = range[0];
    }
    return offset;
  }
}

const lineAt = (text: string, offset: number): string =>
  text.slice(Math.max(0, offset - 200), offset).replace(/^.*[\r\n]/s, "") +
  text.slice(offset, offset + 200).replace(/[\r\n].*/s, "");

/** What comes with a paste from a web page or a chat, and is hard to see. */
function slipIn(line: string): string | undefined {
  if (line.startsWith("```")) return "remove the Markdown fence (```) around the document";
  if (/^[ -]*[\w.-]+:\u00a0/.test(line)) return "a no-break space follows the colon; type a plain space";
  if (/^[ -]*\u00a0/.test(line)) return "a no-break space is in the indentation; type plain spaces";
  return /^ *\t\s*[\w-]/.test(line) ? "a tab is in the indentation; type spaces" : undefined;
}

function explain({ code, message, pos }: YAMLError, text: string): string {
  if (code === "MULTIPLE_DOCS") return "a file holds one document; remove the second ---";
  const line = lineAt(text, pos[0]);
  // The parser may stumble on the line before the slip.
  const next = text.indexOf("\n", pos[0]) + 1;
  const slip = slipIn(line) ?? (next ? slipIn(lineAt(text, next)) : undefined);
  if (slip && code !== "TAB_AS_INDENT") return slip;
  if (/[:-] +CEL: /.test(line)) return 'YAML reads an unquoted CEL: … as a map; put the value in quotes: "CEL: …"';
  if (/cron: +[*@]/.test(line)) return QUOTE_CRON;
  if (/[:-] +(\{\{|\$\{)/.test(line)) return `${message}; put a value with a placeholder in quotes`;
  return message;
}
