/** Fetches the documents of a configuration's `url` entries, through the address guard, and of its `uri` entries. */
import { dirname, resolve } from "node:path";
import type { z } from "zod";
import type { Source } from "../language/source.ts";
import type { McpSettings } from "../outbound/mcp/server.ts";
import type { HttpCall, HttpReply } from "../protocol/calls.ts";
import type { ResourceContents } from "../protocol/mcp-calls.ts";
import { valueAt } from "../values/json.ts";
import { givenIn } from "./given.ts";
import { type Loaded, loadConfiguration } from "./load.ts";
import { mcpKeys } from "./mcp.ts";
import { readOpenApiDocuments } from "./openapi/documents.ts";
import { type Download, Reader } from "./reader.ts";
import { uriEntry, urlEntry } from "./schema.ts";

const RESOURCE_MS = 60_000;

async function download(entry: z.output<typeof urlEntry>, directory: string): Promise<Download> {
  const { url, headers, timeout: timeoutMs, allow_private: allowPrivate } = entry;
  const call: HttpCall = { type: "http", method: "GET", url, headers: Object.entries(headers), allowPrivate };
  const { perform } = await import("../outbound/perform.ts");
  const result = await perform({ call, timeoutMs }, { directory });
  if (result.type !== "reply") return { error: result.type === "error" ? result.error : result.type };
  const { status, body } = result.value as HttpReply;
  return status === 200 ? { text: body } : { error: `the server answered ${status}` };
}

/** Any server could answer for a URI, and the document can use every secret. So all must answer, and one have it. */
async function readResource({ uri, server }: z.output<typeof uriEntry>, settings: McpSettings): Promise<Download> {
  const { perform } = await import("../outbound/perform.ts");
  const asked = server ? [server] : (settings.mcp?.servers.map(({ name }) => name) ?? []);
  const found: { server: string; text: string }[] = [];
  for (const server of asked) {
    const call = { type: "mcp", server, op: "read", uri, optional: true } as const;
    const result = await perform({ call, timeoutMs: RESOURCE_MS }, settings);
    const hint = asked.length > 1 ? "; set server to ask only one" : "";
    if (result.type !== "reply") return { error: (result.type === "error" ? result.error : result.type) + hint };
    const [first] = (result.value as { contents: ResourceContents }).contents;
    if (first) found.push({ server, text: first.text ?? Buffer.from(first.blob ?? "", "base64").toString() });
  }
  if (found.length > 1) return { error: `${found.map(({ server }) => server).join(" and ")} have it; set server` };
  return found[0] ?? { error: `there is no such resource on ${asked.join(" or ")}` };
}

/** As `loadConfiguration`, with the workflows that only a network can give. */
export async function loadWithDownloads(source: Source, reader = new Reader()): Promise<Loaded> {
  const directory = resolve(dirname(source.file));
  await Promise.all(
    [valueAt(source.value, ["workflows"])].flat().map(async (written) => {
      const { data: entry } = urlEntry.safeParse(written);
      if (entry) reader.downloads.set(JSON.stringify(written), await download(entry, directory));
      const { data: resource } = uriEntry.safeParse(written);
      const mcp = resource && mcpKeys.mcp.safeParse(givenIn(source).given.mcp).data;
      if (mcp) reader.downloads.set(JSON.stringify(written), await readResource(resource, { mcp, directory }));
    }),
  );
  return loadConfiguration(source, await readOpenApiDocuments(source, reader));
}
