/** How values are placed in the fields of a mail. */
import type { Piece } from "./url.ts";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (mark) => ENTITIES[mark] ?? mark);

export const joinHtml = (pieces: Piece[]): string =>
  pieces.map(({ text, isValue }) => (isValue ? escapeHtml(text) : text)).join("");

/** Only a comma or a semicolon of the document's own, outside quotes, begins another recipient. */
export function splitRecipients(pieces: Piece[]): string[] {
  const recipients = [""];
  let isQuoted = false;
  for (const { text, isValue } of pieces) {
    for (const token of isValue ? [text] : text.split(/([",;])/)) {
      if (!isValue && token === '"') isQuoted = !isQuoted;
      if (!isValue && !isQuoted && (token === "," || token === ";")) recipients.push("");
      else recipients[recipients.length - 1] += token;
    }
  }
  return recipients;
}
