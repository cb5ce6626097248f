/** What the parts of the designer share. */
import { createContext, use } from "react";
import type { JsonObject } from "../../../values/json.ts";
import type { KindListing, KindRecord, Palette } from "../../api/records.ts";
import type { Outline } from "../../components/graph/outline.ts";
import type { Ends } from "./document/edits.ts";
import type { Scope } from "./document/scopes.ts";
import type { Problem } from "./problems.ts";

/** Steps by id, and links by `linkId`, in the graph that is shown. */
export type Selection = { prefix: string; steps: string[]; links: string[] };

export interface Editor {
  document: JsonObject;
  scope: Scope;
  outline: Outline;
  selection: Selection;
  problems: Problem[];
  listing: KindListing;
  palette: Palette;
  isReadOnly: boolean;
  /** Edits with the same `run`, close together, are undone as one. */
  edit(change: (document: JsonObject) => JsonObject, run?: string): void;
  /** What is left out is unselected, in the graph that is shown. */
  select(selection: Partial<Selection>): void;
  reselect(change: (selection: Selection) => Selection): void;
}

export const EditorContext = createContext<Editor | null>(null);
export const useEditor = (): Editor => use(EditorContext) as Editor;

export const linkId = ({ from, to }: Ends): string => JSON.stringify([from, to]);

export function endsOf(id: string): Ends {
  const [from, to] = JSON.parse(id);
  return { from, to };
}

export function kindOf({ kinds }: KindListing, step: JsonObject): KindRecord | undefined {
  const named = kinds.filter(({ name, aliases }) => [name, ...aliases].includes(step.kind as string));
  return named.findLast(({ form, variant }) => (!form || form === step.on) && (!variant || variant in step));
}
