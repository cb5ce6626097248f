import { messageOf } from "../values/text.ts";

/** Another attempt cannot help. */
export class FinalError extends Error {}

/** This process's configuration lacks what the call names, so nothing was sent. Another replica's may have it. */
export class UnconfiguredError extends Error {}

/** A host with several addresses fails with one error for each, and no message of its own. */
export const causeOf = (error: unknown): string =>
  error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error);

/** A model gave no answer. Only an `outage` is taken to another endpoint, where any other fault would be hidden. */
export class ModelError extends Error {
  constructor(
    readonly fault: "outage" | "credential" | "request" | "reply",
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}
