/** Finds the workflow that a test file names, and the configuration that it belongs to. */
import { dirname, resolve } from "node:path";
import { besideFile, configurationsAround, readSource } from "../config/files.ts";
import { type Configuration, isWorkflow, type Loaded, loadConfiguration, loadWorkflowFile } from "../config/load.ts";
import { UnreadableError } from "../config/reading.ts";
import type { ConfiguredWorkflow } from "../config/workflows.ts";
import type { Report } from "../language/report.ts";
import type { Diagnostic } from "../language/source.ts";
import { NAME_PATTERN } from "../values/shapes.ts";
import { didYouMean } from "../values/text.ts";

/** A workflow that `isAlone` is in no configuration, and has an empty one. */
export type Project = { configuration: Configuration; tested: ConfiguredWorkflow; isAlone: boolean };

export class Projects {
  /** Of the configurations and the workflows that have been loaded. */
  readonly diagnostics: Diagnostic[] = [];
  /** By absolute path, since a folder of test files shares one configuration. */
  readonly #loaded = new Map<string, Loaded>();
  readonly #used = new Set<Loaded>();
  readonly #alone = new Set<Loaded>();

  /** Gives nothing if `report` or `diagnostics` says why. */
  find(testFile: string, { workflow, config }: { workflow: string; config?: string }, report: Report) {
    const beside = (path: string): string => besideFile(testFile, path);
    let reading = "config";
    try {
      const named = config === undefined ? undefined : this.#load(beside(config));
      reading = "workflow";
      const around = (): string[] => configurationsAround(resolve(dirname(testFile)));
      if (!NAME_PATTERN.test(workflow)) return this.#byFile(beside(workflow), named, around, report);
      const [nearest] = named ? [named] : around().map((file) => this.#load(file));
      if (nearest) return this.#choose(nearest, ({ definition }) => definition.name === workflow, workflow, report);
      report.error(["workflow"], `there is no stepwell.yaml to define "${workflow}"; name the workflow's file`);
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      report.error([reading], error.message);
    }
  }

  #byFile(file: string, named: Loaded | undefined, around: () => string[], report: Report): Project | undefined {
    const isIt = (other: string): boolean => resolve(other) === resolve(file);
    const loads = (configuration: string): boolean => this.#load(configuration).files.some(isIt);
    const loaded = named ?? this.#load(around().find(loads) ?? file);
    return this.#choose(loaded, (workflow) => isIt(workflow.file), file, report);
  }

  #choose(loaded: Loaded, isIt: (workflow: ConfiguredWorkflow) => boolean, name: string, report: Report) {
    if (!this.#used.has(loaded)) this.diagnostics.push(...loaded.diagnostics);
    this.#used.add(loaded);
    const { configuration, files } = loaded;
    if (!configuration) return undefined;
    const [tested, another] = configuration.workflows.filter(isIt);
    if (tested && !another) return { configuration, tested, isAlone: this.#alone.has(loaded) };
    const names = configuration.workflows.map(({ definition }) => definition.name);
    const message = another
      ? `${name} holds several workflows; name it under config, and one of these here: ${names.join(", ")}`
      : `${files[0]} has no workflow "${name}"${didYouMean(name, names)}`;
    return void report.error(["workflow"], message);
  }

  /** A workflow by itself may name any connector, server or model, since its calls are mocked. */
  #load(file: string): Loaded {
    const known = this.#loaded.get(resolve(file));
    if (known) return known;
    const source = readSource(file);
    const loaded = isWorkflow(source) ? loadWorkflowFile(source, { vars: {} }) : loadConfiguration(source);
    if (isWorkflow(source)) this.#alone.add(loaded);
    this.#loaded.set(resolve(file), loaded);
    return loaded;
  }
}
