import { useEffect, useEffectEvent } from "react";

/** Ctrl or Command with Z, Shift+Z or Y, and S. A dialog, and a box whose text is not in the document, keep their own undo. */
export function useShortcuts(actions: Record<"undo" | "redo" | "save", () => void> | null): void {
  const press = useEffectEvent((event: KeyboardEvent) => {
    const { key, ctrlKey, metaKey, altKey, shiftKey, target } = event;
    const action = ({ z: shiftKey ? "redo" : "undo", y: "redo", s: "save" } as const)[key.toLowerCase()];
    if (!actions || !action || altKey || !(ctrlKey || metaKey)) return;
    if (action !== "save" && (target as Element).closest('dialog, [type="search"], [data-uncommitted="true"]')) return;
    event.preventDefault();
    actions[action]();
  });
  useEffect(() => {
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}
