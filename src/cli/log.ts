import { destination, type Logger, levels, pino } from "pino";
import { UsageError } from "./exit.ts";

const LEVELS = [...Object.keys(levels.values), "silent"];

/** JSON lines on stderr, from the level in `STEPWELL_LOG`. */
export function createLog(usualLevel = "info"): Logger {
  const level = process.env.STEPWELL_LOG?.toLowerCase() || usualLevel;
  if (!LEVELS.includes(level)) throw new UsageError(`STEPWELL_LOG must be one of ${LEVELS.join(", ")}, not "${level}"`);
  return pino(
    { level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    destination({ dest: 2, sync: true }),
  );
}
