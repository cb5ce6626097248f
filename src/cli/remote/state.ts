import { jsonFlag } from "../given.ts";
import { printable, printableLines } from "../terminal/text.ts";
import type { Remote } from "./remote.ts";

export async function emit(
  { client, print }: Remote,
  stream: string,
  subject: string,
  { data, correlation, id }: { data?: string; correlation?: string; id?: string },
): Promise<void> {
  const appended = await client.append(stream, { subject, data: jsonFlag("--data", data), correlation, id });
  print(appended, () => printable(`Event ${appended.id} is number ${appended.seq} of ${stream}.`));
}

/** Into a pipe or a file it goes byte for byte. A terminal must not obey it. */
export async function artifact({ client, print, json }: Remote, id: string): Promise<void> {
  const content = await client.artifact(id);
  if (json || process.stdout.isTTY) print({ id, content }, () => printableLines(content, ""));
  else process.stdout.write(content);
}
