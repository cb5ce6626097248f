import { type Diagnostic, formatDiagnostic } from "../../language/source.ts";
import { printable, styleFor } from "./text.ts";

/** Under `--strict`, a warning is an error. */
export const judged = (diagnostics: Diagnostic[], strict = false): Diagnostic[] =>
  strict ? diagnostics.map((diagnostic) => ({ ...diagnostic, severity: "error" })) : diagnostics;

export function printDiagnostics(diagnostics: Diagnostic[]): void {
  const style = styleFor(process.stderr);
  for (const diagnostic of diagnostics) {
    const mark = `: ${diagnostic.severity}: `;
    const marked = style(diagnostic.severity === "error" ? "red" : "yellow", mark);
    console.error(printable(formatDiagnostic(diagnostic)).replace(mark, marked));
  }
}
