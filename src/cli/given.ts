/** Reads what the user gives a command: inputs, answers and variables. */
import { parseEnv } from "node:util";
import { readText, UnreadableError } from "../config/reading.ts";
import type { GateRecord } from "../operations/records.ts";
import { isObject, type Json, parseJson, tryParseJson } from "../values/json.ts";
import { inMib, MAX_REQUEST_BYTES } from "../values/limits.ts";
import { messageOf, shorten } from "../values/text.ts";
import { decodeUtf8 } from "../values/utf8.ts";
import { UsageError } from "./exit.ts";

export type InputOptions = { input?: string; inputFile?: string };

export function loadEnvFile(file: string): void {
  for (const [name, value] of Object.entries(parseEnv(readText(file)))) process.env[name] ??= value;
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > MAX_REQUEST_BYTES) throw new UsageError(`stdin is over the limit of ${inMib(MAX_REQUEST_BYTES)}`);
    chunks.push(chunk);
  }
  try {
    return decodeUtf8(Buffer.concat(chunks));
  } catch (error) {
    throw new UnreadableError("stdin", error);
  }
}

/** On one line, with the line of the fault where the parser gives its position. */
function jsonFaultIn(text: string, error: unknown): string {
  if (!text.trim()) return "it is empty";
  if (text.startsWith("```")) return "remove the Markdown fence (```) around it";
  const fault = shorten(messageOf(error).replaceAll(/\s+/g, " "), 200);
  return fault.replace(/(?: in JSON)? at position (\d+).*/, (_, at) => {
    const before = text.slice(0, Number(at));
    const hint = /^[}\]]/.test(text.slice(at)) && before.trimEnd().endsWith(",") ? "; remove the comma before it" : "";
    return ` on line ${before.split("\n").length}${hint}`;
  });
}

export async function inputsOf({ input, inputFile }: InputOptions): Promise<Json | undefined> {
  const isStdin = inputFile === "-";
  const text = inputFile === undefined ? input : isStdin ? await readStdin() : readText(inputFile, MAX_REQUEST_BYTES);
  try {
    return text === undefined ? undefined : (parseJson(text) ?? undefined);
  } catch (error) {
    const hint = inputFile === undefined ? `; write it like --input '{"name": "Ada"}'` : "";
    const subject = isStdin ? "stdin" : (inputFile ?? "--input");
    throw new UsageError(`${subject} is not valid JSON: ${jsonFaultIn(text ?? "", error)}${hint}`);
  }
}

/** The value of a flag that takes JSON; null if it is left out. */
export function jsonFlag(flag: string, text = "null"): Json {
  try {
    return parseJson(text);
  } catch (error) {
    const hint = `write it like ${flag} '{"paid": true}'`;
    throw new UsageError(`${flag} is not valid JSON: ${jsonFaultIn(text, error)}; ${hint}`);
  }
}

export const yesOrNo = (text: string): boolean | undefined =>
  /^(y|yes|true)$/i.test(text.trim()) ? true : /^(n|no|false)$/i.test(text.trim()) ? false : undefined;

/** The gate's schema says whether `42` is a number or text. What fits neither is sent as text, and refused with the reason. */
export function answerFrom(text: string, { schema }: GateRecord): Json {
  const { type, enum: choices } = isObject(schema) ? schema : {};
  if (schema === null || type === "string" || (Array.isArray(choices) && choices.includes(text))) return text;
  const value = (type === "boolean" ? yesOrNo(text) : undefined) ?? tryParseJson(text);
  return value === undefined ? text : value;
}
