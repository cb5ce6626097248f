/** Where a value is not what a test expects. A map may have more keys than are expected; a list has no more entries. */
import { isObject, type Json, type Path, valueAt } from "../values/json.ts";
import { didYouMean, shorten } from "../values/text.ts";

export type Difference = { path: Path; expected: string; actual: string };

const MAX_SHOWN_LENGTH = 300;
/** How much of the start that two long texts share is shown before they part. */
const CONTEXT_LENGTH = 40;

export const shown = (value: Json): string => shorten(JSON.stringify(value), MAX_SHOWN_LENGTH);

function differenceOfTexts(expected: string, actual: string, path: Path): Difference {
  let same = 0;
  while (expected[same] === actual[same]) same++;
  const from = (text: string): string =>
    shown(same > MAX_SHOWN_LENGTH / 2 ? `…${text.slice(same - CONTEXT_LENGTH)}` : text);
  return { path, expected: from(expected), actual: from(actual) };
}

export function differences(expected: Json, actual: Json, path: Path): Difference[] {
  if (isObject(expected) && isObject(actual)) {
    return Object.entries(expected).flatMap(([key, wanted]) => {
      const found = valueAt(actual, [key]);
      if (found !== undefined) return differences(wanted, found, [...path, key]);
      const keys = Object.keys(actual);
      const hint =
        didYouMean(key, keys) || (keys.length ? `; it has ${shorten(keys.join(", "), MAX_SHOWN_LENGTH)}` : "");
      return { path: [...path, key], expected: shown(wanted), actual: `no such key${hint}` };
    });
  }
  if (Array.isArray(expected) && Array.isArray(actual)) {
    if (expected.length === actual.length)
      return expected.flatMap((wanted, index) => differences(wanted, actual[index] ?? null, [...path, index]));
    const counted = (list: Json[]): string => `a list of ${list.length}: ${shown(list)}`;
    return [{ path, expected: counted(expected), actual: counted(actual) }];
  }
  if (expected === actual) return [];
  if (typeof expected === "string" && typeof actual === "string") return [differenceOfTexts(expected, actual, path)];
  return [{ path, expected: shown(expected), actual: shown(actual) }];
}

/** An error need only hold the expected text. Null expects that there is none. */
export function differencesOfErrors(
  expected: string | null | undefined,
  actual: string | null,
  path: Path,
): Difference[] {
  if (expected === undefined || (expected === null ? actual === null : actual?.includes(expected))) return [];
  const wanted = expected === null ? "no error" : `an error with ${shown(expected)}`;
  return [{ path, expected: wanted, actual: actual === null ? "no error" : shown(actual) }];
}
