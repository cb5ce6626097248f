import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { type Json, valueAt } from "../../../values/json.ts";
import { path } from "../../api/request.ts";
import { CopyButton } from "../../components/button.tsx";
import { formatBytes } from "../../components/format.ts";
import { Value } from "../../components/value.tsx";
import { Section } from "../../components/workbench.tsx";

/** A value of a run. One that is too large for the record is offered as a file. */
export function Data({ title, value, children }: { title: string; value: Json; children?: ReactNode }): ReactNode {
  const [artifact, size] = [valueAt(value, ["$artifact"]), valueAt(value, ["size"])];
  if (typeof artifact === "string" && /^\w+\.\w+$/.test(artifact) && typeof size === "number") {
    return (
      <Section title={title}>
        <a className="button" href={path`/v1/artifacts/${artifact}`} download>
          <Download />
          Download {formatBytes(size)} of JSON
        </a>
      </Section>
    );
  }
  const copy = <CopyButton what={title.toLowerCase()} text={() => JSON.stringify(value, null, 2)} />;
  return (
    <Section title={title} action={copy}>
      <Value value={value} />
      {children}
    </Section>
  );
}
