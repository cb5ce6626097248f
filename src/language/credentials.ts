/** What a step that calls out may reach, and how it names its credentials. */
import { isTemplated } from "../expressions/placeholders.ts";
import { isObject, type JsonObject, type Path, valueAt } from "../values/json.ts";
import type { Report } from "./report.ts";

export const CREDENTIAL_HEADER = /^(proxy-)?authorization$|^cookie$|api-?key|-token$|secret/i;

export function checkCredentials(written: JsonObject, report: Report): void {
  const { runtime } = report.policy;
  // A template that stands for all of `forward` could give it too.
  const inForward = typeof written.forward === "string" ? ["forward"] : ["forward", "allow_private"];
  for (const path of runtime && !runtime.privateNetwork ? [["allow_private"], inForward] : []) {
    if ((valueAt(written, path) ?? false) === false) continue;
    const rule =
      "a definition created at runtime may set allow_private only if agent.document_capabilities lists private_network";
    report.error(path, rule);
  }
  const headers = isObject(written.headers) ? Object.keys(written.headers) : [];
  const paths: Path[] = headers.filter((name) => CREDENTIAL_HEADER.test(name)).map((name) => ["headers", name]);
  for (const path of [...paths, ["sign", "secret"]]) warnOfLiteral(written, path, report);
}

export function warnOfLiteral(written: JsonObject, path: Path, report: Report): void {
  const value = valueAt(written, path);
  if (typeof value === "string" && !isTemplated(value)) {
    report.warn(
      path,
      `${path.join(".")} holds a literal credential, which is stored with the definition; write {{secret:NAME}}`,
    );
  }
}
