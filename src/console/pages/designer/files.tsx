/** Import and export. */
import { Download, Upload } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { inMib, MAX_DOCUMENT_BYTES } from "../../../values/limits.ts";
import { decodeUtf8 } from "../../../values/utf8.ts";
import { IconButton } from "../../components/button.tsx";
import { toast, toastFault } from "../../components/toasts.tsx";
import { Draft } from "./document/draft.ts";

async function textOf(file: File): Promise<string> {
  if (file.size > MAX_DOCUMENT_BYTES) throw new Error(`the file is over the limit of ${inMib(MAX_DOCUMENT_BYTES)}`);
  const text = decodeUtf8(new Uint8Array(await file.arrayBuffer()));
  if (!text.trim()) throw new Error("the file is empty");
  return text;
}

export function ImportButton({ onImport }: { onImport(draft: Draft): void }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  async function take(file: File): Promise<void> {
    onImport(Draft.opened(await textOf(file)));
    toast(`Imported ${file.name}. Undo brings back what was here.`);
  }
  return (
    <>
      <IconButton icon={Upload} label="Import a file" onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        accept=".yaml,.yml,.json"
        hidden
        onChange={({ target }) => {
          const [file] = target.files ?? [];
          if (file) take(file).catch(toastFault);
          target.value = "";
        }}
      />
    </>
  );
}

export function ExportButton({ draft }: { draft: Draft }): ReactNode {
  function download(): void {
    const href = URL.createObjectURL(new Blob([draft.text], { type: "application/yaml" }));
    Object.assign(document.createElement("a"), { href, download: `${draft.value?.name ?? "workflow"}.yaml` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return <IconButton icon={Download} label="Export as YAML" onClick={download} />;
}
