import { undeclaredStream } from "../../protocol/streams.ts";
import type { JsonObject, Path } from "../../values/json.ts";
import { type Finding, NAME_PATTERN } from "../../values/shapes.ts";
import { didYouMean } from "../../values/text.ts";
import type { Limits } from "../kind.ts";

/** Where the configuration is known, and the name is no template. Otherwise the stream itself refuses. */
export function checkDeclared({ stream }: JsonObject, { streams }: Limits, at: Path = []): Finding[] {
  if (!streams || typeof stream !== "string" || !NAME_PATTERN.test(stream) || streams.includes(stream)) return [];
  return [{ path: [...at, "stream"], message: undeclaredStream(stream) + didYouMean(stream, streams) }];
}
