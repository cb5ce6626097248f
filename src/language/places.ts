/** Which step a path into a workflow document leads to. */
import type { Path } from "../values/json.ts";

/** `at` is the path of the `steps` that hold it, and `body` their name among the bodies of the step before. */
export type Level = { at: Path; id: string; body?: string };

export interface Place {
  /** From the top level down. A compensation is a level below its step, with no `body`. */
  levels: Level[];
  site?: string;
  compensates: boolean;
  /** What is left of the path within the step. */
  field: Path;
}

export function placeOf(path: Path): Place {
  const place: Place = { levels: [], compensates: false, field: path };
  for (let at = 0; ; ) {
    const rest = path.slice(at).map(String);
    const { site } = place;
    const [first, second] = rest;
    if (site !== undefined && first === "compensate" && rest.length > 1) {
      at++;
      Object.assign(place, { site: `${site}.compensate`, compensates: true, field: path.slice(at) });
      place.levels.push({ at: path.slice(0, at - 1), id: "compensate" });
      continue;
    }
    const depth = site === undefined ? 0 : first === "body" ? 1 : first === "branches" ? 2 : -1;
    const id = rest[depth + 1];
    if (rest[depth] !== "steps" || id === undefined) return place;
    const body = [undefined, "", second][depth];
    place.levels.push({ at: path.slice(0, at + depth + 1), id, body });
    at += depth + 2;
    Object.assign(place, {
      site: site === undefined ? id : `${site}${body ? `{${body}}` : ""}.${id}`,
      field: path.slice(at),
    });
  }
}
