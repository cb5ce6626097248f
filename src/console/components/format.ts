const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
] as const;

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** The API's messages are clauses. One may begin with a field's name, such as `inputs.amount`, which keeps its case. */
export const sentence = (clause: string): string =>
  `${/^[a-z]+ /.test(clause) ? capitalized(clause) : clause}${/[.?!]$/.test(clause) ? "" : "."}`;

export const formatCount = (count: number): string => count.toLocaleString("en");

export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** In its two largest units. */
export function formatSpan(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10}s`;
  const at = UNITS.findIndex(([, size]) => ms >= size);
  const [[unit, size], smaller] = [UNITS[at] as (typeof UNITS)[number], UNITS[at + 1]];
  const rest = smaller && Math.floor((ms % size) / smaller[1]);
  return `${Math.floor(ms / size)}${unit}${rest ? ` ${rest}${smaller[0]}` : ""}`;
}

export const formatBytes = (bytes: number): string =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;

/** The end of an id, which is its random part. */
export const shortId = (id: string): string => id.slice(-8);
