/** The keys that a process reads only as it starts. */
import { isDeepStrictEqual } from "node:util";
import { type Config, configSchema } from "./schema.ts";

const STARTUP_KEYS = {
  gateway: ["host", "port", "trusted_proxies"],
  webhooks: ["listen", "tls"],
  a2a: ["listen", "tls"],
  restate: Object.keys(configSchema.shape.restate.unwrap().shape),
} satisfies Partial<Record<keyof Config, string[]>>;

/** Sets these keys of `next` to what is `running`, and names those that differed. */
export function keepStartupKeys(running: Config, next: Config): string[] {
  return Object.entries(STARTUP_KEYS).flatMap(([section, keys]) => {
    const sectionOf = (config: Config) => config[section as keyof Config] as Record<string, unknown>;
    const changed = keys.filter((key) => !isDeepStrictEqual(sectionOf(running)[key], sectionOf(next)[key]));
    for (const key of changed) sectionOf(next)[key] = sectionOf(running)[key];
    return changed.map((key) => `${section}.${key}`);
  });
}
