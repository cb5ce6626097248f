/** The one active set of workflows. The documents themselves are stored by hash, and never change. */
import type { RunSettings } from "./runs.ts";

export const CATALOG_KEY = "main";

export interface CatalogEntry {
  name: string;
  hash: string;
  armed: boolean;
  /** The file that defines it, or null for a definition that came through the API. */
  file: string | null;
}

export interface Catalog {
  revision: number;
  settings: RunSettings;
  entries: CatalogEntry[];
}

/** A configuration's part of the catalog. `restarted` arms it afresh even where nothing changed. */
export type Application = Catalog & { restarted: boolean };

export type Applied =
  /** `shadowed` names the runtime definitions that the configuration has taken over. */
  { type: "applied"; shadowed: string[] } | { type: "stale"; revision: number };

export type CatalogChange = { type: "changed" } | { type: "missing" } | { type: "owned"; file: string };
