/** All that one load of a configuration takes from outside. It remembers what it read, to tell when that changes. */
import { resolve } from "node:path";
import { Source } from "../language/source.ts";
import { messageOf, sha256 } from "../values/text.ts";
import { documentsIn } from "./files.ts";
import type { OpenApiDocument } from "./openapi/documents.ts";
import { readText } from "./reading.ts";
import type { Config } from "./schema.ts";

/** The text behind a `url` entry, or why there is none. */
export type Download = { text: string } | { error: string };

const digestOf = (outcome: unknown): string => sha256(JSON.stringify(outcome));

export class Reader {
  /** Absolute, and also those that could not be read. */
  readonly files = new Set<string>();
  readonly folders: { path: string; isDeep: boolean }[] = [];
  /** By the entry as it is written. An entry that has none is only checked. */
  readonly downloads = new Map<string, Download>();
  /** By the path as a connector writes it. */
  readonly apis = new Map<string, OpenApiDocument>();
  readonly #readings: { digest: string; read(): unknown }[] = [];

  constructor(
    /** The one on the command line, which goes over `gateway.host`. */
    readonly host?: string,
    /** At a reload: what the process runs with. */
    readonly running?: Config,
  ) {}

  source(file: string): Source {
    return new Source(file, this.text(file));
  }

  text(file: string, maxBytes?: number): string {
    this.files.add(resolve(file));
    return this.#remember(() => readText(file, maxBytes));
  }

  documentsIn(...[folder, glob, order]: Parameters<typeof documentsIn>): string[] {
    this.folders.push({ path: resolve(folder), isDeep: glob?.includes("/") || glob?.includes("**") || false });
    return this.#remember(() => documentsIn(folder, glob, order));
  }

  /** Reads it all again. Gives nothing if it is as it was, and else a digest of how it is now. */
  change(): string | undefined {
    const digests = this.#readings.map(({ read }) => {
      try {
        return digestOf(read());
      } catch (error) {
        return messageOf(error);
      }
    });
    return digests.every((digest, index) => digest === this.#readings[index]?.digest) ? undefined : digestOf(digests);
  }

  #remember<Value>(read: () => Value): Value {
    try {
      const value = read();
      this.#readings.push({ digest: digestOf(value), read });
      return value;
    } catch (error) {
      this.#readings.push({ digest: messageOf(error), read });
      throw error;
    }
  }
}
