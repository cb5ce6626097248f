/** The version of saved state and of the messages that can wait in Restate. A change needs a migration. */
export const FORMAT = 1;

/** What every handler receives. */
export type Message<Body> = { format: number; body: Body };

export const messageWith = <Body>(body: Body): Message<Body> => ({ format: FORMAT, body });

/** Throws a retryable error: a release that knows the format can still take the work over. */
export function checkFormat({ format }: { format: number }): void {
  if (format !== FORMAT) throw new Error(`this release reads format ${FORMAT}, not format ${format}; upgrade it`);
}
