/** Whether what a retry keeps still means the same under another definition. */
import type { Definition } from "../../language/definition.ts";
import { fingerprint, type Path, valueAt } from "../../values/json.ts";
import type { Data } from "../data.ts";
import { prefixOf } from "../place.ts";
import type { Precedent } from "./precedents.ts";
import { bodyOf, findBody, findSite, outermostOf, type Site } from "./sites.ts";

export const differAt = (was: Site, is: Site, path: Path): boolean =>
  fingerprint(valueAt(was.written, path) ?? null) !== fingerprint(valueAt(is.written, path) ?? null);

async function faultOf(
  { instance, outcome, items, rendersAgain }: Precedent,
  was: Site,
  definition: Definition,
  data: Data,
): Promise<string | undefined> {
  const is = findSite(definition, instance);
  if (!is) return "it is no longer there";
  const { kind, outputSchema, bodies } = is.step;
  if (kind.name !== was.step.kind.name) return `its kind was ${was.step.kind.name}, and is now ${kind.name}`;
  const listing = items && !rendersAgain && ["over", "by", "size"].find((field) => differAt(was, is, [field]));
  if (listing) return `its "${listing}" has changed, so its elements may be others`;
  if (!outcome) return undefined;
  const { goto, write, output, error } = outcome;
  if (goto !== undefined && !findBody(definition, bodyOf(instance))?.graph.byId.has(goto))
    return `it went on to "${goto}", which is no longer there`;
  // A container gathers its output again.
  if (bodies.size) return undefined;
  if (write && Object.values(kind.writesAt ?? {}).some((path) => differAt(was, is, path)))
    return `it wrote vars.${write.name}, and now writes in another way`;
  if (error !== undefined || !output || !differAt(was, is, ["output_schema"])) return undefined;
  const mismatch = outputSchema?.mismatch(await data.load(() => data.read(output)), "output");
  return mismatch ? `its output does not match output_schema: ${mismatch}` : undefined;
}

/** Of the first of these steps that does not fit. */
export async function misfitOf(
  kept: Precedent[],
  pinned: Definition,
  latest: Definition,
  data: Data,
): Promise<string | undefined> {
  for (const precedent of kept) {
    const { instance } = precedent;
    const was = findSite(pinned, instance);
    const fault = was && (await faultOf(precedent, was, latest, data));
    if (fault)
      return `the latest definition does not fit the kept step "${prefixOf(instance)}": ${fault}; retry from "${prefixOf(outermostOf(instance))}" to run it again`;
  }
}
