import { catalog } from "./catalog.ts";
import type { Keeper } from "./keeper.ts";
import { once } from "./triggers/once.ts";
import { wait } from "./wait.ts";

export const KEEPERS: readonly Keeper[] = [catalog, once, wait];
