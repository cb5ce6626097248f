/** The keys that a process reads only as it starts. */
import { isDeepStrictEqual } from "node:util";
import { type Config, configSchema } from "./schema.ts";

const STARTUP_KEYS = {
  gateway: ["host", "port"],
  webhooks: ["listen", "tls"],
  restate: Object.keys(configSchema.shape.restate.unwrap().shape),
} satisfies Partial<Record<keyof Config, string[]>>;

/** `next` with these keys as they are `running`, and the names of those that it would have changed. */
export function keepingStartupKeys(running: Config, next: Config): { config: Config; changed: string[] } {
  const config = { ...next };
  const changed: string[] = [];
  for (const [section, keys] of Object.entries(STARTUP_KEYS)) {
    const [was, is] = [running, next].map((one) => one[section as keyof Config] as Record<string, unknown>);
    changed.push(...keys.filter((key) => !isDeepStrictEqual(was?.[key], is?.[key])).map((key) => `${section}.${key}`));
    Object.assign(config, { [section]: { ...is, ...Object.fromEntries(keys.map((key) => [key, was?.[key]])) } });
  }
  return { config, changed };
}
