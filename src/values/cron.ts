/** Cron patterns, time zones and local times. Times are milliseconds since the epoch, and nothing here reads the clock. */
import { z } from "zod";
import { croner } from "./libraries.ts";
import { didYouMean, messageOf, shorten } from "./text.ts";

const FIELDS = "minute, hour, day of month, month and day of week";
/** A pattern has no year, so whether it ever fires is the same from any date, and a stored one always loads again. */
const ANY_DATE = Date.UTC(2026, 0);

const shown = (text: string): string => JSON.stringify(shorten(text, 60));

/** A time of day that a change of clocks skips or repeats comes once, unless its minute or hour has a `*` or a step. */
const calendarOf = (pattern: string, zone: string) =>
  new (croner().Cron)(pattern, {
    ...(zone === "UTC" ? { utcOffset: 0 } : { timezone: zone }),
    mode: "5-part",
    fixedTimeRule: "no-wildcard",
    sloppyRanges: true,
  });

/** The first occurrence that is later than `after`. */
export const nextOccurrence = (pattern: string, zone: string, after: number): number | undefined =>
  calendarOf(pattern, zone).nextRun(new Date(after))?.getTime();

/** The last `count` occurrences that are not later than `until`, oldest first. */
export const lastOccurrences = (pattern: string, zone: string, until: number, count: number): number[] =>
  calendarOf(pattern, zone)
    .previousRuns(count, new Date(until + 1))
    .map((date) => date.getTime())
    .reverse();

function faultOf(pattern: string): string | undefined {
  // croner would take text with a colon for one date.
  if (pattern.includes(":") || (!pattern.startsWith("@") && pattern.split(/\s+/).length !== 5))
    return `is not a cron pattern: write five fields (${FIELDS}), such as "30 2 * * *"`;
  try {
    return nextOccurrence(pattern, "UTC", ANY_DATE) === undefined ? "never fires: no year has such a date" : undefined;
  } catch (error) {
    return `is not a cron pattern: ${messageOf(error).replace(/^CronPattern: /, "")}`;
  }
}

/** Five fields, or a name such as `@daily`. */
export const cronPattern = z
  .string()
  .trim()
  .max(1000, { abort: true })
  .superRefine((pattern, context) => {
    const fault = faultOf(pattern);
    if (fault) context.addIssue(`${shown(pattern)} ${fault}`);
  });

/** Node takes other three letters too, and reads `BST` as Dhaka and `AST` as Anchorage. */
const ABBREVIATION = /^(?!UTC|UCT|GMT|[CEMW]ET|[EHM]ST|PRC|RO[CK])[A-Z]{3}$/i;

/** An IANA name, in any letter case. */
export const timeZone = z.string().transform((written, context) => {
  if (ABBREVIATION.test(written.trim())) {
    context.addIssue(`${shown(written)} is not an IANA time zone; name a place, such as Europe/London`);
    return z.NEVER;
  }
  try {
    return new Intl.DateTimeFormat("en", { timeZone: written.trim() }).resolvedOptions().timeZone;
  } catch {
    const hint = didYouMean(written, Intl.supportedValuesOf("timeZone")) || ", such as Europe/Paris or UTC";
    context.addIssue(`${shown(written)} is not an IANA time zone${hint}`);
    return z.NEVER;
  }
});

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/**
 * An ISO date and time; without an offset it is in `zone`. A local time that comes twice is the first of the two,
 * and one that is skipped moves on by the length of the gap. Throws for any other text.
 */
export function instantOf(text: string, zone: string): number {
  const [, date, time = "00:00", seconds = ":00", fraction = "", offset] = ISO_TIME.exec(text.trim()) ?? [];
  const local = `${date}T${time}${seconds}`;
  const instant = offset ? Date.parse(local + fraction + offset) : 0;
  if (!z.iso.datetime({ local: true }).safeParse(local).success || Number.isNaN(instant))
    throw new Error(`${shown(text)} is not a date and time: write it as 2027-03-14T09:30, with or without an offset`);
  return offset ? instant : new (croner().CronDate)(local, zone).getTime() + Math.floor(Number(`0${fraction}`) * 1000);
}
