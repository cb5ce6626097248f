import type { ReactNode } from "react";
import { Signal, useSignal } from "../api/signal.ts";
import { formatSpan } from "./format.ts";

const clock = new Signal(Date.now());
setInterval(() => clock.set(Date.now()), 1000);

/** Renders its caller again each second. */
export function useNow(): number {
  useSignal(clock);
  return Date.now();
}

const RELATIVE = new Intl.RelativeTimeFormat("en");
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

export const formatTime = (at: string | number): string => EXACT.format(new Date(at));

function relative(ms: number): string {
  if (ms < 1000 && ms > -10_000) return "just now";
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ms) >= size * 0.99) ?? UNITS[3];
  return RELATIVE.format(Math.round(ms / size), unit);
}

/** Such as "5 minutes ago" or "in 2 days". The exact time is its tooltip. */
export const Time = ({ at }: { at: string }): ReactNode => (
  <time dateTime={at} title={formatTime(at)}>
    {relative(Date.parse(at) - useNow())}
  </time>
);

const Ticking = ({ from }: { from: string }): ReactNode =>
  formatSpan(Math.max(1000, Math.floor((useNow() - Date.parse(from)) / 1000) * 1000));

/** It counts on while there is no end. */
export const Elapsed = ({ from, to }: { from: string; to: string | null }): ReactNode =>
  to ? formatSpan(Date.parse(to) - Date.parse(from)) : <Ticking from={from} />;
