import { readFileSync, statSync } from "node:fs";
import { inMib, MAX_DOCUMENT_BYTES } from "../values/limits.ts";
import { messageOf } from "../values/text.ts";
import { decodeUtf8 } from "../values/utf8.ts";

const REASONS = new Map([
  ["ENOENT", "there is no such file or folder"],
  ["ENOTDIR", "there is no such file or folder"],
  ["EISDIR", "it is a folder"],
  ["EACCES", "permission is denied"],
]);

export class UnreadableError extends Error {
  constructor(path: string, cause: unknown) {
    super(`cannot read ${path}: ${REASONS.get((cause as NodeJS.ErrnoException).code ?? "") ?? messageOf(cause)}`);
  }
}

/** A UTF-8 file's text, without its BOM. */
export function readText(file: string, maxBytes = MAX_DOCUMENT_BYTES): string {
  try {
    if (statSync(file).size > maxBytes) throw `it is over the limit of ${inMib(maxBytes)}`;
    return decodeUtf8(readFileSync(file));
  } catch (error) {
    throw new UnreadableError(file, error);
  }
}
