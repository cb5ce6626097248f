/** The `a2a` starts of a definition. */
import type { A2aTerms } from "../kinds/a2a/start.ts";
import type { Step } from "./definition.ts";

export const a2aTermsOf = ({ kind, literals }: Step): A2aTerms | undefined =>
  kind.name === "a2a" ? (literals as A2aTerms) : undefined;
