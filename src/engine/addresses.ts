/** The URL of a step that outsiders answer. It is known before the step begins, so an earlier step can hand it out. */
import { kindsByName } from "../kinds/registry.ts";
import { gateUrl } from "../protocol/gates.ts";
import type { StepView } from "../protocol/runs.ts";
import { callbackPath } from "../protocol/webhooks.ts";
import { gateIdOf } from "./place.ts";
import type { RunState, StepState } from "./state.ts";

export const isGate = ({ kind }: StepState): boolean => kindsByName.get(kind)?.onVotes !== undefined;

/** Of the attempt that is under way, or else of the one to come. */
export const awaitedTicket = (scope: string, { id, pass, attempt, flight }: StepState): string =>
  `${scope}${id}#${pass}@${attempt && flight?.on !== "retry" ? attempt : attempt + 1}`;

export function addressOf(run: RunState, scope: string, step: StepState): Pick<StepView, "url" | "callbackUrl"> {
  const { id, settings } = run;
  if (step.token)
    return { callbackUrl: (settings.urls?.webhooks ?? "") + callbackPath({ run: id, token: step.token }) };
  return isGate(step) ? { url: gateUrl(settings, gateIdOf(run, awaitedTicket(scope, step))) } : {};
}

export function urlOf(run: RunState, scope: string, step: StepState): string | null {
  const { url, callbackUrl } = addressOf(run, scope, step);
  return url ?? callbackUrl ?? null;
}
