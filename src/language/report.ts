import type { Reading } from "../expressions/expression.ts";
import type { Limits } from "../kinds/kind.ts";
import type { Path } from "../values/json.ts";
import type { Finding } from "../values/shapes.ts";
import { spendOnLoad } from "../values/work.ts";

const OPERATIONS_PER_PROBLEM = 20;

export interface Problem extends Finding {
  severity: "error" | "warning";
}

/** What the place where a definition loads allows. With none of it, the document is checked by itself. */
export interface Policy extends Limits {
  vars?: Record<string, unknown>;
  /** `needsAuth`: they are received off loopback, and there is no default auth. */
  webhooks?: { besideApi: boolean; needsAuth: boolean };
  /** Stepwell wrote the document, which may then use a kind that is not in the registry. */
  isOwn?: boolean;
  /** Set for a definition that came through the API, not from the configuration. */
  runtime?: { secrets: string[]; privateNetwork: boolean; opensRoutes: boolean };
}

/** What an expression at this path of the document reads, and the names that it can see. */
export type Mention = Reading & { path: Path; names: string[] };

export const isWithin = (path: Path, outer: Path): boolean =>
  outer.length <= path.length && outer.every((key, index) => String(key) === String(path[index]));

/** Collects the problems of one document. `within` gives a view of it for one part. */
export class Report {
  constructor(
    readonly policy: Policy,
    readonly problems: Problem[] = [],
    readonly base: Path = [],
    readonly subject = "",
    /** They can be judged only once the whole graph is known. */
    readonly mentions: Mention[] = [],
  ) {}

  within(path: Path, subject = this.subject): Report {
    return new Report(this.policy, this.problems, [...this.base, ...path], subject, this.mentions);
  }

  add(findings: Finding[] = [], severity: Problem["severity"] = "error"): void {
    for (const { path, message, atKey } of findings) {
      spendOnLoad(OPERATIONS_PER_PROBLEM);
      const prefix = this.subject && `${this.subject}: `;
      this.problems.push({ severity, path: [...this.base, ...path], message: prefix + message, atKey });
    }
  }

  error(path: Path, message: string, atKey = false): void {
    this.add([{ path, message, atKey }]);
  }

  warn(path: Path, message: string): void {
    this.add([{ path, message }], "warning");
  }
}
