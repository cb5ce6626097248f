/** A save is checked first, and replaces only the version that the work began from. */
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { refresh } from "../../api/cache.ts";
import type { KindListing } from "../../api/records.ts";
import { open, path, statusOf } from "../../api/request.ts";
import { Dialog } from "../../components/dialog.tsx";
import { toastFault } from "../../components/toasts.tsx";
import type { Draft } from "./document/draft.ts";
import { isError, type Problem, problemsOf } from "./problems.ts";

const SAVE_WITHIN_MS = 45_000;

export type Saved = { name: string; version: string; draft: Draft };

interface SavingParts {
  listing: KindListing;
  saved: Saved | undefined;
  onBlocked(errors: Problem[]): void;
  onSaved(saved: Saved): void;
}

const isOverwrite = (error: Error | null): boolean =>
  statusOf(error) === 409 && /exists already|has been changed/.test(error?.message ?? "");

export function useSaving({ listing, saved, onBlocked, onSaved }: SavingParts): {
  save(draft: Draft): void;
  isSaving: boolean;
  dialog: ReactNode;
} {
  const saving = useMutation({
    async mutationFn({ draft, insists }: { draft: Draft; insists?: boolean }) {
      const errors = (await problemsOf(draft, listing)).filter(isError);
      if (errors.length) return onBlocked(errors);
      const name = String(draft.value?.name);
      const query = insists ? {} : { replaces: name === saved?.name ? saved.version : "none" };
      const reply = await open("PUT", path`/workflows/${name}`, {
        query,
        yaml: draft.text,
        signal: AbortSignal.timeout(SAVE_WITHIN_MS),
      });
      onSaved({ name, version: reply.headers.get("stepwell-version") ?? "", draft });
      refresh("workflows");
      refresh("palette");
    },
    onError: (error) => isOverwrite(error) || toastFault(error),
  });
  const { draft } = saving.variables ?? {};
  const name = draft?.value?.name;
  const dialog = draft && isOverwrite(saving.error) && (
    <Dialog
      title={name === saved?.name ? `${name} has changed` : `${name} exists already`}
      verb="Replace it"
      look="danger"
      progress={{ isPending: false, error: null }}
      onSubmit={() => saving.mutate({ draft, insists: true })}
      onClose={saving.reset}
    >
      <p className="soft">
        {name === saved?.name ? "It was saved from elsewhere after you opened it." : "Another workflow has this name."}{" "}
        Replacing it loses what is saved there. To keep both, go back and give yours another name.
      </p>
    </Dialog>
  );
  return { save: (draft) => saving.isPending || saving.mutate({ draft }), isSaving: saving.isPending, dialog };
}
