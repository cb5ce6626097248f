import { positiveDuration } from "../../../values/duration.ts";
import { refused } from "../../../values/shapes.ts";
import { done } from "../../kind.ts";
import { defineForm } from "../form.ts";

export const onDeadline = defineForm("deadline", {
  summary: "Waits for its timeout, which is no failure",
  output: ["waited_ms"],
  fields: { timeout: positiveDuration },
  literals: { on_timeout: refused("is never taken: this wait ends done, so use depends_on") },
  begin: ({ timeout }) => ({ type: "wait", memo: timeout }),
  onTimeout: (waitedMs: number) => done({ waited_ms: waitedMs }),
});
