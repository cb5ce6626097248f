/** The workflows that are saved through the API, not loaded from the configuration. */
import { parse } from "node:path";
import { ApiError } from "../../client/connection.ts";
import { readText } from "../../config/reading.ts";
import { type Diagnostic, formatDiagnostic, Source } from "../../language/source.ts";
import { valueAt } from "../../values/json.ts";
import { EXIT, UsageError } from "../exit.ts";
import { counted, printable } from "../terminal/text.ts";
import type { Remote } from "./remote.ts";

/** The server knows the document's lines, but not its file. */
function report(file: string, diagnostics: Diagnostic[]): void {
  for (const diagnostic of diagnostics) console.error(printable(formatDiagnostic({ ...diagnostic, file })));
}

export async function put({ client, print }: Remote, file: string, { check }: { check?: boolean }): Promise<number> {
  const text = readText(file);
  if (check) {
    const verdict = await client.validate(text);
    report(file, [...verdict.errors, ...verdict.warnings]);
    const finding = verdict.valid ? "no errors" : counted(verdict.errors.length, "error");
    print(verdict, () => `The server found ${finding}, and saved nothing.`);
    return verdict.valid ? EXIT.ok : EXIT.usage;
  }
  const name = valueAt(new Source(file, text).value ?? null, ["name"]);
  const saved = await client.put(typeof name === "string" && name ? name : parse(file).name, text).catch((error) => {
    if (!(error instanceof ApiError && error.errors)) throw error;
    report(file, error.errors);
    throw new UsageError(`the server found ${counted(error.errors.length, "error")}, and saved nothing`);
  });
  report(file, saved.warnings);
  print(saved, () =>
    printable(`Saved ${saved.name} (version ${saved.hash.slice(0, 12)})${saved.armed ? "" : ", not armed"}.`),
  );
  return EXIT.ok;
}

export async function remove({ client, print }: Remote, name: string): Promise<void> {
  print(await client.delete(name), () => `Deleted ${printable(name)}.`);
}
