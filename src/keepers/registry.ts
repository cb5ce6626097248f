import { catalog } from "./catalog.ts";
import type { Keeper } from "./keeper.ts";
import { limiter } from "./limiter.ts";
import { once } from "./triggers/once.ts";
import { wait } from "./wait.ts";

export const KEEPERS: readonly Keeper[] = [catalog, limiter, once, wait];
