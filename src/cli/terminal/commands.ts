/** Commands that are printed for the user to paste. */
import { basename, delimiter, dirname, relative, resolve } from "node:path";
import { DEFAULT_DATA_DIR } from "../../embedded/data-folder.ts";
import { printable } from "./text.ts";

/** Words become a command that reaches one server. */
export type Suggest = (...words: string[]) => string;

export const quoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${printable(word).replaceAll("'", "'\\''")}'`;

export function shortPathOf(path: string): string {
  const fromHere = relative("", path) || ".";
  return fromHere.startsWith("..") ? resolve(path) : fromHere;
}

/** How this program is called from the user's shell, which lacks what npm adds to the PATH. */
function programWords(): string[] {
  const script = process.argv[1] ?? "";
  if (basename(script) !== "stepwell") return ["node", shortPathOf(script)];
  if (basename(dirname(script)) === ".bin") return ["npx", "stepwell"];
  return [process.env.PATH?.split(delimiter).includes(dirname(script)) ? "stepwell" : script];
}

export function suggesting({ url, dataDir = DEFAULT_DATA_DIR }: { url?: string; dataDir?: string }): Suggest {
  const folder = shortPathOf(dataDir);
  const flags = [...(url ? ["--url", url] : []), ...(folder === DEFAULT_DATA_DIR ? [] : ["--data-dir", folder])];
  return (...words) => [...programWords(), ...words, ...flags].map(quoted).join(" ");
}

/** For a shell that has gone to `folder`, where `npx` may find no stepwell but a stranger's in the registry. */
export function suggestingIn(folder: string): Suggest {
  const [first = "", ...rest] = programWords();
  const script = resolve(process.argv[1] ?? "");
  const stays = !relative("", folder) || first === "stepwell";
  const program = stays ? [first, ...rest] : first === "node" ? [first, script] : [script];
  return (...words) => [...program, ...words].map(quoted).join(" ");
}
