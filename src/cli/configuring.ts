/** Finds and loads the configuration that a command is to use. */
import { existsSync } from "node:fs";
import { USUAL_FILES } from "../config/files.ts";
import type { Configuration, Loaded } from "../config/load.ts";
import type { Definition } from "../language/definition.ts";
import { formatDiagnostic } from "../language/source.ts";
import { didYouMean } from "../values/text.ts";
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

export function chooseWorkflow({ workflows }: Configuration, file: string, name: string | undefined): Definition {
  const definitions = workflows.map(({ definition }) => definition);
  const names = definitions.map((definition) => definition.name);
  const [chosen, another] = definitions.filter((definition) => (name ?? definition.name) === definition.name);
  if (chosen && !another) return chosen;
  if (!names.length) throw new UsageError(`${file} holds no workflow`);
  if (name === undefined)
    throw new UsageError(`${file} holds several workflows; choose one with --workflow: ${names.join(", ")}`);
  throw new UsageError(`${file} has no workflow "${name}"${didYouMean(name, names) || `; it has ${names.join(", ")}`}`);
}
