/** Unsaved work is kept in the tab's storage, so that a reload, a click elsewhere or a lapsed session does not lose it. */
import { useEffect, useEffectEvent } from "react";
import { toastFault } from "../../components/toasts.tsx";
import type { Draft } from "./document/draft.ts";

/** `version` is the one that the work began from. */
export type Kept = { text: string; version?: string };

export const keptAt = (key: string): Kept | null => JSON.parse(sessionStorage.getItem(key) ?? "null");

/** `unsaved` is asked as the page is left. */
export function useKeeping(key: string, unsaved: () => (Omit<Kept, "text"> & { draft: Draft }) | null): void {
  const keep = useEffectEvent((event?: Event): void => {
    const work = unsaved();
    sessionStorage.removeItem(key);
    if (!work) return;
    // The storage goes with the tab, so closing it is asked about.
    event?.preventDefault();
    try {
      sessionStorage.setItem(key, JSON.stringify({ text: work.draft.text, version: work.version }));
    } catch (error) {
      toastFault(new Error(`your unsaved changes could not be kept: ${(error as Error).message}`));
    }
  });
  useEffect(() => {
    addEventListener("beforeunload", keep);
    return () => {
      removeEventListener("beforeunload", keep);
      keep();
    };
  }, []);
}
