import { jsonFlag } from "../given.ts";
import { counted, printable } from "../terminal/text.ts";
import type { Remote } from "./remote.ts";

export async function signal(
  { client, print }: Remote,
  name: string,
  { payload, run }: { payload?: string; run?: string },
): Promise<void> {
  const { delivered } = await client.signal(name, { payload: jsonFlag("--payload", payload), run });
  const unheard =
    run === undefined
      ? `No run was waiting for "${name}". It has reached any signal start of that name, and is not held; --run holds it for one run.`
      : `Run ${run} holds "${name}" until it waits for it.`;
  print({ delivered }, () => printable(delivered ? `Woke ${counted(delivered, "wait")}.` : unheard));
}
