import { jsonFlag } from "../given.ts";
import { counted, printable } from "../terminal/text.ts";
import type { Remote } from "./remote.ts";

export async function signal(
  { client, print }: Remote,
  name: string,
  { payload, run }: { payload?: string; run?: string },
): Promise<void> {
  const { delivered } = await client.signal(name, { payload: jsonFlag("--payload", payload), run });
  const isHeld = run !== undefined && !delivered;
  print({ delivered }, () =>
    printable(isHeld ? `Run ${run} holds "${name}" until it waits for it.` : `Woke ${counted(delivered, "wait")}.`),
  );
}
