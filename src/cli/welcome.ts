/** What `serve` prints once it is ready. */
import type { Configuration } from "../config/load.ts";
import type { Stack } from "./stack.ts";

export const welcome = ({ deployment }: Stack, { workflows }: Configuration, _dataDir: string): string =>
  `Stepwell is ready at ${deployment.url} with ${workflows.length} workflows.`;
