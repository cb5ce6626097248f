/** Chooses the form of a `wait`. What it listens on decides what the loader checks, so it cannot come from data. */
import { isTemplated } from "../expressions/placeholders.ts";
import type { Kind } from "../kinds/kind.ts";
import { WAIT_FORMS } from "../kinds/waits/wait.ts";
import { asText, type JsonObject } from "../values/json.ts";
import { didYouMean, shorten } from "../values/text.ts";
import type { Report } from "./report.ts";

export const titleOf = ({ name, form }: Kind): string => `kind "${name}"${form ? ` with on: ${form}` : ""}`;

export function findForm({ on: written }: JsonObject, report: Report): Kind | undefined {
  const kind = WAIT_FORMS.find(({ form }) => form === written);
  if (kind) return kind;
  const names = WAIT_FORMS.map(({ form }) => String(form));
  const forms = names.join(", ");
  if (written === undefined) return void report.error([], `kind "wait" requires field "on" (one of ${forms})`);
  const on = asText(written);
  if (isTemplated(on))
    report.error(["on"], "`on` is fixed by the definition, which is checked when it loads, so it cannot be templated");
  else report.error(["on"], `on must be one of ${forms}, not "${shorten(on, 60)}"${didYouMean(on, names)}`);
}
