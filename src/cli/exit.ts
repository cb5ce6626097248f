export const EXIT = { ok: 0, failed: 1, usage: 2, stalled: 3, refused: 5, limit: 7, deadline: 124 } as const;

/** The command was given something wrong. Its message is all that the user needs. */
export class UsageError extends Error {}
