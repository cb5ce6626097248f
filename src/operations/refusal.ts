import type { Diagnostic } from "../language/source.ts";
import { MissingSecretError } from "../outbound/secrets.ts";
import { UnavailableError } from "../restate/client.ts";

export type Reason =
  "malformed" | "unauthenticated" | "forbidden" | "missing" | "conflict" | "unfit" | "full" | "unavailable";

/** Why an operation was not done. Each interface puts it in its own terms. */
export class Refusal extends Error {
  constructor(
    readonly reason: Reason,
    message: string,
    readonly errors?: Diagnostic[],
  ) {
    super(message);
  }
}

export class Throttled extends Refusal {
  constructor(
    message: string,
    readonly retryAfterS: number,
  ) {
    super("full", message);
  }
}

/** Restate or the services did not answer, so the operation may or may not have been done. */
export const isOutage = (error: unknown): boolean => error instanceof UnavailableError;

export const isMissingSecret = (error: unknown): boolean => error instanceof MissingSecretError;
