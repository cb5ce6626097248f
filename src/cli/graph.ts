/** Draws a workflow. Nothing here may load Restate, the gateway or an HTTP client. */
import { dirname, resolve } from "node:path";
import { configurationsAround, readSource } from "../config/files.ts";
import { isWorkflow, type Loaded, loadConfiguration, loadWorkflowFile } from "../config/load.ts";
import { mermaidOf } from "../language/mermaid.ts";
import { accept, chooseWorkflow } from "./configuring.ts";

/** A workflow takes its `vars` from the nearest configuration that loads it, as in a test. */
function load(file: string): Loaded {
  const source = readSource(file);
  if (!isWorkflow(source)) return loadConfiguration(source);
  const isIt = (other: string): boolean => resolve(other) === resolve(file);
  const around = configurationsAround(resolve(dirname(file))).map((path) => loadConfiguration(readSource(path)));
  const vars = around.find(({ files }) => files.some(isIt))?.configuration?.config.vars;
  return loadWorkflowFile(source, { vars: vars ?? {} });
}

export function graph(file: string, { workflow }: { workflow?: string }): void {
  console.log(mermaidOf(chooseWorkflow(accept(load(file)), file, workflow)));
}
