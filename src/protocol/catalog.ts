/** The one active set of workflows. The documents themselves are stored by hash, and never change. */
import { keyOf } from "./keys.ts";
import type { DeploymentPause } from "./pauses.ts";
import type { RunSettings } from "./runs.ts";
import type { Retention } from "./streams.ts";
import type { SubagentSettings } from "./subagents.ts";
import type { ToolServer } from "./tools.ts";

export const CATALOG_KEY = "main";

export interface CatalogEntry {
  name: string;
  hash: string;
  armed: boolean;
  /** An operator has made `armed` the opposite of what the definition says. */
  overridden?: true;
  /** The file that defines it, or null for a definition that came through the API. */
  file: string | null;
  /** The key under which the document's text is stored, comments and all. */
  text?: string;
}

export const keyOfText = (text: string): string => `text-${keyOf(text)}`;

/** It changes with any edit, even one that leaves the hash as it was. */
export const versionOf = ({ text, hash }: CatalogEntry): string => text ?? hash;

/** With `replaces`, it is made only over that version; null is for a name that is free. */
export type CatalogPut = CatalogEntry & { replaces?: string | null; by?: string };

/** The state of the deployment that a run must heed as it is now, not as it was at the run's start. */
export interface Ambient {
  /** The names that armed `event` starts listen for. */
  events: string[];
  pause?: DeploymentPause;
}

export const QUIET: Ambient = { events: [] };

/** What a slice reads from outside, in one journal entry. */
export type Moment = { now: number; ambient: Ambient };

export interface Catalog {
  revision: number;
  settings: RunSettings;
  entries: CatalogEntry[];
  streams?: Record<string, Retention>;
  toolServers?: ToolServer[];
  subagents?: SubagentSettings;
  ambient: Ambient;
}

/** A configuration's part of the catalog. `restarted` arms it afresh even where nothing changed. */
export type Application = Omit<Catalog, "ambient"> & { restarted: boolean };

export type Applied =
  /** `shadowed` names the runtime definitions that the configuration has taken over. */
  { type: "applied"; shadowed: string[] } | { type: "stale"; revision: number };

export type CatalogChange =
  | { type: "changed"; armed: boolean }
  | { type: "missing" }
  | { type: "owned"; file: string }
  | { type: "clash"; message: string };
