import "./graph.css";
import type { ReactNode } from "react";
import type { JsonObject } from "../../../values/json.ts";
import { KindIcon } from "./kind-icon.tsx";

/** The fields that tell steps of one kind apart, best first. */
const TELLING =
  "description action tool name url question cron every interval path duration key stream peer subject over on model";

export function gistOf(written: JsonObject): string | undefined {
  const values = TELLING.split(" ").map((field) => written[field]);
  const gist = values.find((value): value is string => typeof value === "string");
  return gist?.slice(0, 200).replace(/^(https?:\/\/|CEL:\s*)/, "");
}

type StepFaceProps = { id: string; kind: string; note?: ReactNode; children?: ReactNode };

/** What a card shows. Put it in an element of the class `step-card`; the children stand at its right end. */
export const StepFace = ({ id, kind, note, children }: StepFaceProps): ReactNode => (
  <>
    <KindIcon kind={kind} />
    <span className="grow">
      <span className="step-name clip">{id}</span>
      <span className="step-note clip">
        {kind}
        {note && <> · {note}</>}
      </span>
    </span>
    {children}
  </>
);
