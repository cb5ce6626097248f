/** What the client commands share: finding the server, printing, and turning its refusals into exit codes. */
import { join } from "node:path";
import { Client } from "../../client/client.ts";
import { ApiError, type ServerAddress } from "../../client/connection.ts";
import { readIfThere, TOKEN_FILE, URL_FILE } from "../../embedded/data-folder.ts";
import { UsageError } from "../exit.ts";
import { type Suggest, suggesting } from "../terminal/commands.ts";
import { asJson, type Style, styleFor } from "../terminal/text.ts";

const USUAL_URL = "http://127.0.0.1:7410";
/** With these, the server says that the command was given something wrong. */
const USAGE_STATUSES = [400, 404, 413, 422];

export type RemoteOptions = { url?: string; dataDir: string; json?: boolean };

export interface Remote {
  client: Client;
  json: boolean;
  suggest: Suggest;
  /** For stdout. */
  style: Style;
  /** The record under `--json`, and else its description, which must be printable. */
  print(record: unknown, describe: () => string): void;
}

const sameServer = (a: string, b: string): boolean =>
  new URL(a).origin.replace("//localhost:", "//127.0.0.1:") === new URL(b).origin;

export function findServer({ url: flag, dataDir }: RemoteOptions, env = process.env): ServerAddress {
  const local = readIfThere(join(dataDir, URL_FILE));
  const url = flag ?? (env.STEPWELL_URL || local || (env.STEPWELL_TOKEN ? USUAL_URL : undefined));
  if (url === undefined) {
    throw new UsageError(
      `no server is running on the data folder ${dataDir}; start one with "stepwell serve", ` +
        "name its folder with --data-dir, or set STEPWELL_URL and STEPWELL_TOKEN",
    );
  }
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new UsageError(`"${url}" is not an http or https URL, such as ${USUAL_URL}`);
  const { username, password } = new URL(url);
  if (username || password) throw new UsageError("the URL must hold no user or password; the token is STEPWELL_TOKEN");
  // The folder's token is for the folder's server, and goes to no other.
  const kept = (): string | undefined =>
    local && sameServer(url, local) ? readIfThere(join(dataDir, TOKEN_FILE)) : undefined;
  const token = env.STEPWELL_TOKEN?.trim() || kept();
  if (!token) throw new UsageError(`set STEPWELL_TOKEN to a token for ${url}`);
  // Or the error about the header would show it.
  if (/[^!-~]/.test(token)) throw new UsageError("STEPWELL_TOKEN holds a space or another character that no token has");
  return { url, token };
}

/** For a listing that was asked for one more than `limit`. */
export function noteIfMore(found: unknown[], limit: number): void {
  if (found.length > limit) console.error(`There are more than ${limit}; raise --limit to see them.`);
}

export async function useRemote(
  options: RemoteOptions,
  command: (remote: Remote) => Promise<unknown>,
): Promise<unknown> {
  const { json = false } = options;
  const remote: Remote = {
    client: new Client(findServer(options)),
    json,
    suggest: suggesting(options),
    style: styleFor(process.stdout),
    print: (record, describe) => console.log(json ? asJson(record) : describe()),
  };
  return command(remote).catch((error) => {
    throw error instanceof ApiError && USAGE_STATUSES.includes(error.status) ? new UsageError(error.message) : error;
  });
}
