/** Text in the character set that its Content-Type names. */
import { isAscii, isUtf8 } from "node:buffer";

const UTF8 = new TextDecoder();

/** Undefined for UTF-8, and for a name that is not known. */
export function charsetOf(contentType: string): string | undefined {
  const [, name] = /;\s*charset="?([\w:.-]+)/i.exec(contentType) ?? [];
  if (name === undefined || name.toLowerCase() === "utf-8") return undefined;
  try {
    const { encoding } = new TextDecoder(name);
    return encoding === "utf-8" ? undefined : encoding;
  } catch {
    return undefined;
  }
}

/** Many senders put their platform's default label on UTF-8, and other text is hardly ever valid UTF-8 by chance. */
export function decodeText(bytes: Uint8Array, charset: string | undefined): string {
  if (!charset || (isUtf8(bytes) && !isAscii(bytes))) return UTF8.decode(bytes);
  const decoder = new TextDecoder(charset);
  // In one piece, some releases of Node read windows-1252 as Latin-1, and lose € and the curly quotes.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}
