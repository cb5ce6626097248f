import { destination, type Logger, pino } from "pino";

/** JSON lines on stderr, from the level in `STEPWELL_LOG`. */
export const createLog = (usualLevel = "info"): Logger =>
  pino(
    {
      level: process.env.STEPWELL_LOG || usualLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    destination({ dest: 2, sync: true }),
  );
