/** What is wrong with a draft. The server's loader says; this puts it in the canvas's words. */
import { useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { isObject, type JsonObject, type Path } from "../../../values/json.ts";
import type { Diagnostic, KindListing } from "../../api/records.ts";
import { request } from "../../api/request.ts";
import { sentence } from "../../components/format.ts";
import type { Draft } from "./document/draft.ts";
import { mapAt } from "./document/values.ts";
import { kindOf } from "./editor.ts";

const CHECK_AFTER_MS = 250;

export type Problem = Omit<Diagnostic, "file">;

const WORDINGS: [RegExp, string][] = [
  [/^step "[^"]*": /, ""],
  [/^a workflow requires field "name".*/, "the workflow needs a name"],
  [/^a workflow requires field "steps".*/, "the workflow has no steps"],
  [/^a `finish` step is required/, "the workflow needs an End"],
  [/^a non-start step must depend on something.*/, "nothing leads to this step"],
  [/^body must be \{steps.*/, "its body has no steps"],
  [/^(\S+) must be \{steps.*/, "the branch $1 has no steps"],
  [/^kind "[^"]*" requires field /, "it needs "],
  [/`([\w.]+)`/g, '"$1"'],
];

const reworded = ({ message, ...rest }: Diagnostic): Problem => ({
  ...rest,
  message: sentence(WORDINGS.reduce((text, [pattern, wording]) => text.replace(pattern, wording), message)),
});

function lacksSteps(document: JsonObject | null, listing: KindListing): Problem[] {
  const isStart = (step: unknown): boolean => isObject(step) && kindOf(listing, step)?.group === "start";
  if (!isObject(document?.steps) || !Object.values(mapAt(document.steps)).every(isStart)) return [];
  return [{ severity: "error", line: 1, column: 1, path: ["steps"], message: "The workflow has no steps." }];
}

export const isError = ({ severity }: Problem): boolean => severity === "error";

export async function problemsOf(draft: Draft, listing: KindListing, signal?: AbortSignal): Promise<Problem[]> {
  const reply = await request<Record<"errors" | "warnings", Diagnostic[]>>("POST", "/validate", {
    yaml: draft.text,
    signal,
  });
  const errors = [...lacksSteps(draft.value, listing), ...reply.errors.map(reworded)];
  const ofWhole = ({ step }: Problem): number => Number(step === undefined);
  return [...errors.sort((a, b) => ofWhole(b) - ofWhole(a)), ...reply.warnings.map(reworded)];
}

/** Of the draft that was last left alone for a moment. Null is for a draft that is not to be checked. */
export function useProblems(
  draft: Draft | null,
  listing: KindListing,
): { problems: Problem[]; isChecked: boolean; isCurrent: boolean; error: Error | null } {
  const [settled, settle] = useState(draft);
  useEffect(() => {
    const timer = setTimeout(() => settle(draft), CHECK_AFTER_MS);
    return () => clearTimeout(timer);
  }, [draft]);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["drafts", settled?.text],
    queryFn: ({ signal }) => (settled ? problemsOf(settled, listing, signal) : []),
    placeholderData: (earlier) => earlier,
    gcTime: 0,
  });
  const isCurrent = settled === draft && data !== undefined && !isPlaceholderData;
  return useMemo(
    () => ({ problems: data ?? [], isChecked: data !== undefined, isCurrent, error }),
    [data, isCurrent, error],
  );
}

export const isUnder = ({ path = [] }: Problem, at: Path): boolean =>
  at.every((key, depth) => String(key) === String(path[depth]));
