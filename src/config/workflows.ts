/** The workflows that a configuration holds or points at. */

import { resolve } from "node:path";
import { checkServer } from "../kinds/mcp/declared.ts";
import { clashOf } from "../language/clashes.ts";
import { type Definition, everyStepOf } from "../language/definition.ts";
import type { Policy } from "../language/report.ts";
import { type Diagnostic, hasErrors, Source } from "../language/source.ts";
import { toolClashOf } from "../language/tools.ts";
import { compileWorkflow } from "../language/workflow.ts";
import { isObject, type Json, type JsonObject, type Path } from "../values/json.ts";
import { check, type Finding } from "../values/shapes.ts";
import { besideFile } from "./files.ts";
import { Reader } from "./reader.ts";
import { UnreadableError } from "./reading.ts";
import { dirEntry, fileEntry, uriEntry, urlEntry } from "./schema.ts";

export type ConfiguredWorkflow = { definition: Definition; file: string; text?: string };

export class WorkflowLoader {
  readonly workflows: ConfiguredWorkflow[] = [];
  readonly diagnostics: Diagnostic[] = [];
  readonly files: string[] = [];
  readonly #toolUsers: { source: Source; document: Json; at: Path }[] = [];
  /** With the problems that have been reported of each. */
  readonly #parents: { source: Source; document: Json; at: Path; known: Set<string> }[] = [];
  readonly #definedIn = new Map<string, string>();
  #lacksDownload = false;

  constructor(
    private readonly policy: Policy,
    private readonly reader = new Reader(),
  ) {}

  /** One entry of `workflows:`, which stands `at` a path of the configuration. */
  addEntry(configuration: Source, entry: JsonObject, at: Path): void {
    const fault = (findings: Finding[]): void => this.#fault(configuration, findings, at);
    const beside = (path: string): string => besideFile(configuration.file, path);
    const reading = (key: string, read: () => void): void => {
      try {
        read();
      } catch (error) {
        if (!(error instanceof UnreadableError)) throw error;
        fault([{ path: [key], message: error.message }]);
      }
    };
    const { reader } = this;
    const addDownload = (key: string, address: string, overrides: JsonObject): void => {
      const download = reader.downloads.get(JSON.stringify(entry));
      // A query may hold a token, and this name is logged and stored.
      const name = address.replace(/[?#].*/, "");
      if (download && "error" in download) fault([{ path: [key], message: `cannot fetch ${name}: ${download.error}` }]);
      else if (download) this.addFile(new Source(name, download.text), overrides);
      else this.#lacksDownload = true;
    };
    if ("uri" in entry) {
      const { value, findings } = check(uriEntry, entry, "a uri entry");
      if (!value) return fault(findings);
      const { uri, server, ...overrides } = value;
      const unknown = checkServer(server, this.policy);
      if (unknown.length) fault(unknown);
      else if (this.policy.mcpServers?.length === 0) fault([{ path: ["uri"], message: "uri needs mcp.servers" }]);
      else addDownload("uri", uri, overrides);
    } else if ("url" in entry) {
      const { value, findings } = check(urlEntry, entry, "a url entry");
      if (!value) return fault(findings);
      const { url, headers, timeout, allow_private, ...overrides } = value;
      addDownload("url", url, overrides);
    } else if ("file" in entry) {
      const { value, findings } = check(fileEntry, entry, "a file entry");
      if (!value) return fault(findings);
      const { file, ...overrides } = value;
      reading("file", () => this.addFile(reader.source(beside(file)), overrides));
    } else if ("dir" in entry) {
      const { value, findings } = check(dirEntry, entry, "a dir entry");
      if (!value) return fault(findings);
      const {
        path,
        glob = undefined,
        order = undefined,
      } = typeof value.dir === "string" ? { path: value.dir } : value.dir;
      reading("dir", () => {
        const files = reader
          .documentsIn(beside(path), glob, order)
          .filter((file) => resolve(file) !== resolve(configuration.file));
        for (const file of files) reading("dir", () => this.addFile(reader.source(file)));
      });
    } else this.#add(configuration, entry, at);
  }

  /** `overrides` go over the document's own keys. */
  addFile(source: Source, overrides: JsonObject = {}): void {
    this.files.push(source.file);
    this.diagnostics.push(...source.faults);
    const { value } = source;
    if (value !== undefined) this.#add(source, isObject(value) ? { ...value, ...overrides } : value, []);
  }

  /** Once all have been added. A workflow that did not load may be the one with the missing tool. */
  checkToolSteps(): void {
    if (hasErrors(this.diagnostics)) return;
    const workflowTools = this.workflows.flatMap(({ definition: { tool } }) =>
      tool?.grantees.includes("workflows") ? tool.name : [],
    );
    for (const { source, document, at } of this.#toolUsers) {
      const { problems } = compileWorkflow(document, { ...this.policy, workflowTools });
      const errors = problems.filter(({ severity }) => severity === "error");
      this.diagnostics.push(...source.diagnose(errors, at));
    }
  }

  /** Once a configuration's have all been added. One that is fetched may not have been, and then its name is not known. */
  checkChildSteps(): void {
    if (hasErrors(this.diagnostics) || this.#lacksDownload) return;
    const workflows = [...this.#definedIn.keys()];
    for (const { source, document, at, known } of this.#parents) {
      const { problems } = compileWorkflow(document, { ...this.policy, workflows });
      const fresh = problems.filter(({ message }) => !known.has(message));
      this.diagnostics.push(...source.diagnose(fresh, at));
    }
  }

  #add(source: Source, document: Json, at: Path): void {
    const { definition, problems } = compileWorkflow(document, this.policy);
    this.diagnostics.push(...source.diagnose(problems, at));
    const name = isObject(document) && document.name;
    if (typeof name !== "string") return;
    const earlier = this.#definedIn.get(name);
    const message = `workflow "${name}" is defined twice — by ${earlier} and by ${source.file}`;
    const others = this.workflows.map((other) => other.definition);
    const clash = definition && (clashOf(definition, others) ?? toolClashOf(definition, others));
    if (definition && everyStepOf(definition.graph).some(({ kind }) => kind.name === "tool"))
      this.#toolUsers.push({ source, document, at });
    if (definition && everyStepOf(definition.graph).some(({ kind }) => kind.name === "workflow"))
      this.#parents.push({ source, document, at, known: new Set(problems.map(({ message }) => message)) });
    if (earlier) this.#fault(source, [{ path: ["name"], message }], at);
    else if (clash) this.#fault(source, [clash], at);
    else if (definition) {
      const isWholeFile = !at.length && JSON.stringify(document) === JSON.stringify(source.value);
      this.workflows.push({ definition, file: source.file, text: isWholeFile ? source.written : undefined });
    }
    this.#definedIn.set(name, earlier ?? source.file);
  }

  #fault(source: Source, findings: Finding[], at: Path): void {
    this.diagnostics.push(
      ...source.diagnose(
        findings.map((finding) => ({ ...finding, severity: "error" })),
        at,
      ),
    );
  }
}
