/** Takes a workflow out of a model's answer, and says what is wrong with it. */
import { parseDocument, stringify } from "yaml";
import { type Diagnostic, Source } from "../../language/source.ts";
import { isObject, tryParseJson } from "../../values/json.ts";
import { shorten } from "../../values/text.ts";
import { bySeverity, compile } from "../defining.ts";
import type { Deployment } from "../deployment.ts";

const MAX_FAULTS = 50;
const MAX_FAULT_LENGTH = 1000;

export type Verdict = {
  text: string;
  valid: boolean;
  errors: Diagnostic[];
  warnings: Diagnostic[];
  /** For the next attempt: the draft as the model is reminded of it, and what it is asked. */
  quoted: string;
  complaint: string;
};

/** Models put a document in a fence, or after their thoughts, however they are asked. */
function documentIn(answer: string): string {
  const said = answer.replaceAll("\r\n", "\n").replace(/^\s*<think>.*?<\/think>/s, "");
  const fenced = said.split(/^```.*\n?/m).filter((_, index) => index % 2);
  return `${(fenced.find((block) => block.includes("steps")) ?? fenced[0] ?? said).trim()}\n`;
}

/** As YAML, and with no trigger that fires before a person has armed it. */
function disarmed(text: string): string {
  const { value, faults } = new Source("draft", text);
  if (!isObject(value) || faults.length) return text;
  const document = parseDocument(tryParseJson(text) ? stringify(value) : text, { merge: true, intAsBigInt: true });
  if (document.has("armed")) document.set("armed", false);
  else {
    const { items } = document.contents as { items: { key: unknown }[] };
    items.splice(items.findIndex(({ key }) => String(key) === "name") + 1, 0, document.createPair("armed", false));
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

const bounded = (diagnostics: Diagnostic[]): Diagnostic[] =>
  diagnostics.slice(0, MAX_FAULTS).map((one) => ({ ...one, message: shorten(one.message, MAX_FAULT_LENGTH) }));

export function checkDraft(deployment: Deployment, answer: string): Verdict {
  const text = disarmed(documentIn(answer));
  const { definition, diagnostics } = compile(deployment, text);
  const found = bySeverity(diagnostics);
  const [errors, warnings] = [bounded(found.errors), bounded(found.warnings)];
  const faults = [...errors, ...warnings].map(({ line, severity, message }) => `line ${line}: ${severity}: ${message}`);
  const complaint = `That document does not load:\n${faults.join("\n")}\n\nAnswer with the whole document, mended.`;
  const retry = definition ? { quoted: "", complaint: "" } : { quoted: `\`\`\`yaml\n${text}\`\`\``, complaint };
  return { text, valid: definition !== undefined, errors, warnings, ...retry };
}
