/** Fetches the documents of a configuration's `url` entries, through the address guard. */
import { dirname, resolve } from "node:path";
import type { z } from "zod";
import type { Source } from "../language/source.ts";
import type { HttpCall, HttpReply } from "../protocol/calls.ts";
import { valueAt } from "../values/json.ts";
import { type Loaded, loadConfiguration } from "./load.ts";
import { type Download, Reader } from "./reader.ts";
import { urlEntry } from "./schema.ts";

async function download(entry: z.output<typeof urlEntry>, directory: string): Promise<Download> {
  const { url, headers, timeout: timeoutMs, allow_private: allowPrivate } = entry;
  const call: HttpCall = { type: "http", method: "GET", url, headers: Object.entries(headers), allowPrivate };
  const { perform } = await import("../outbound/perform.ts");
  const result = await perform({ call, timeoutMs }, { directory });
  if (result.type !== "reply") return { error: result.type === "error" ? result.error : result.type };
  const { status, body } = result.value as HttpReply;
  return status === 200 ? { text: body } : { error: `the server answered ${status}` };
}

/** As `loadConfiguration`, with the workflows that only a network can give. */
export async function loadWithDownloads(source: Source, reader = new Reader()): Promise<Loaded> {
  const directory = resolve(dirname(source.file));
  await Promise.all(
    [valueAt(source.value, ["workflows"])].flat().map(async (written) => {
      const { data: entry } = urlEntry.safeParse(written);
      if (entry) reader.downloads.set(JSON.stringify(written), await download(entry, directory));
    }),
  );
  return loadConfiguration(source, reader);
}
