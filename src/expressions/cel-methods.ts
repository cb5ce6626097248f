/** Methods that replace the library's: its calendar reads the host's zone, and its `replace` takes quadratic time. */
import type { CelFunc } from "@bufbuild/cel";
import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { LRUCache } from "lru-cache";
import { cel, protobufTypes } from "../values/libraries.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";

const DAY_MS = 86_400_000;

const offsetFormats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 100,
  memoMethod: (timeZone) => new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }),
});

/** `zone` is an IANA name, or an offset such as `+01:00`. */
function offsetMs(zone: string, at: number): number {
  const offset = /^[+-]?\d\d:\d\d$/.test(zone) ? zone : (offsetFormats.memo(zone).format(at).split("GMT")[1] ?? "");
  const [hours = 0, minutes = 0, seconds = 0] = offset.split(":").map((part) => Math.abs(Number(part)));
  return (offset.startsWith("-") ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds);
}

/** A date whose UTC fields are the zone's wall clock. */
function wallClock({ seconds, nanos }: Timestamp, zone?: string): Date {
  const at = Number(seconds) * 1000 + Math.floor(nanos / 1e6);
  return new Date(at + (zone === undefined ? 0 : offsetMs(zone, at)));
}

const CALENDAR: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS,
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

/** A negative `limit` replaces every occurrence. */
function replace(this: string, old: string, replacement: string, limit = -1n): string {
  const pieces = old ? this.split(old) : ["", ...this, ""];
  const count = limit < 0 ? pieces.length - 1 : Math.min(Number(limit), pieces.length - 1);
  if (this.length + count * (replacement.length - old.length) > MAX_VALUE_BYTES)
    throw new Error(`the text would be over the limit of ${inMib(MAX_VALUE_BYTES)}`);
  return [pieces.slice(0, count + 1).join(replacement), ...pieces.slice(count + 1)].join(old);
}

export function methods(): CelFunc[] {
  const { CelScalar, celMethod, objectType } = cel();
  const { INT, STRING } = CelScalar;
  const TIMESTAMP = objectType(protobufTypes().TimestampSchema);
  return [
    ...Object.entries(CALENDAR).flatMap(([name, read]) => {
      function method(this: { message: Timestamp }, zone?: string): bigint {
        return BigInt(read(wallClock(this.message, zone)));
      }
      return [celMethod(name, TIMESTAMP, [], INT, method), celMethod(name, TIMESTAMP, [STRING], INT, method)];
    }),
    celMethod("replace", STRING, [STRING, STRING], STRING, replace),
    celMethod("replace", STRING, [STRING, STRING, INT], STRING, replace),
  ];
}
