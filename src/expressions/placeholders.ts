/** Splits a string of a document into literal text, secret references and expressions. */
import { tryParseJson } from "../values/json.ts";
import { MAX_EXPRESSION_LENGTH } from "../values/limits.ts";
import { parseSecretReference, type SecretReference } from "../values/secret-text.ts";
import { messageOf, shorten } from "../values/text.ts";
import { spendOnLoad } from "../values/work.ts";
import { CelExpression } from "./cel.ts";
import type { Expression } from "./expression.ts";
import { JsonataExpression } from "./jsonata.ts";
import { PathExpression } from "./path.ts";

export type Part = string | SecretReference | Expression;

/** Each try parses the expression again, so their number is bounded. */
const MAX_CLOSING_BRACES = 256;

export const isTemplated = (text: string): boolean => /\{\{|\$\{|^\s*CEL:/.test(text);

export function parseParts(text: string): Part[] {
  if (text.trimStart().startsWith("CEL:")) return [new CelExpression(text.trimStart().slice("CEL:".length))];
  const parts: Part[] = [];
  const opening = /\$\$\{|\$\{|\{\{(?!\{)/g;
  let done = 0;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    if (match.index > done) parts.push(text.slice(done, match.index));
    const read = match[0] === "{{" ? readBraces : match[0] === "${" ? readJsonata : readEscape;
    const [part, end] = read(text, opening.lastIndex);
    parts.push(part);
    done = opening.lastIndex = end;
  }
  if (done < text.length) parts.push(text.slice(done));
  return parts;
}

const readEscape = (_text: string, start: number): [Part, number] => ["${", start];

function* positionsOf(closer: string, text: string, start: number): Generator<number> {
  let at = text.indexOf(closer, start);
  for (let count = 0; at >= 0 && count < MAX_CLOSING_BRACES; count++, at = text.indexOf(closer, at + 1)) yield at;
}

function readBraces(text: string, start: number): [Part, number] {
  let end = text.indexOf("}}", start);
  if (end < 0) throw new Error(`"${shorten(text.slice(start - 2), 40)}" has no closing }}`);
  // A JSON fallback may hold braces of its own.
  const opener = /^[^|]*\|\s*(?=[{["])/.exec(text.slice(start, end))?.[0];
  if (opener) {
    const closesJson = (at: number): boolean => {
      spendOnLoad(30 + (at - start) / 8);
      return tryParseJson(text.slice(start + opener.length, at)) !== undefined;
    };
    end = [...positionsOf("}}", text, start)].find(closesJson) ?? end;
  }
  const inner = text.slice(start, end);
  return [parseSecretReference(inner) ?? new PathExpression(inner), end + 2];
}

/** The expression ends at the first `}` before which it parses. */
function readJsonata(text: string, start: number): [Part, number] {
  let failure: unknown = new Error(
    `"${shorten(text.slice(start - 2), 40)}" has no closing }; write $\${ for a literal \${`,
  );
  for (const end of positionsOf("}", text, start)) {
    try {
      return [new JsonataExpression(text.slice(start, end)), end + 1];
    } catch (error) {
      failure = error;
      if (end - start > MAX_EXPRESSION_LENGTH) break;
    }
  }
  const looksLikeShell = /^[A-Z_][A-Z\d_]*[:#%/]/.test(text.slice(start, start + 100));
  throw looksLikeShell ? new Error(`${messageOf(failure)}; write $\${ for a literal \${`) : failure;
}
