/** Finds and loads the configuration that a command is to use. */
import { existsSync } from "node:fs";
import { USUAL_FILES } from "../config/files.ts";
import type { Configuration, Loaded } from "../config/load.ts";
import { formatDiagnostic } from "../language/source.ts";
import { UsageError } from "./exit.ts";
import { counted, printable } from "./terminal/text.ts";

export const configFileOf = (given: string | undefined): string | undefined => given ?? USUAL_FILES.find(existsSync);

/** Prints the diagnostics, and refuses to go on after an error. */
export function accept({ configuration, diagnostics }: Loaded): Configuration {
  for (const diagnostic of diagnostics) console.error(printable(formatDiagnostic(diagnostic)));
  if (configuration) return configuration;
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  throw new UsageError(`found ${counted(errors, "error")}`);
}
