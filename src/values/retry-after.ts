/** What a reply's `Retry-After` asks for. A date is measured against the server's own clock, if it gives that. */
export function retryAfterMs(
  { "retry-after": after, date }: Record<string, string>,
  sentAt: number,
): number | undefined {
  if (after === undefined) return undefined;
  const ms = /^\d+(\.\d+)?$/.test(after)
    ? Number(after) * 1000
    : Date.parse(after) - (Date.parse(date ?? "") || sentAt);
  return ms > 0 ? Math.ceil(ms) : undefined;
}
