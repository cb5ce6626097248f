import { type Json, parseJson } from "../../values/json.ts";
import { messageOf, shorten } from "../../values/text.ts";
import { UsageError } from "../exit.ts";
import { counted, printable } from "../terminal/text.ts";
import type { Remote } from "./remote.ts";

function payloadOf(text = "null"): Json {
  try {
    return parseJson(text);
  } catch (error) {
    const hint = `write it like --payload '{"paid": true}'`;
    throw new UsageError(`--payload is not valid JSON: ${shorten(messageOf(error), 200)}; ${hint}`);
  }
}

export async function signal(
  { client, print }: Remote,
  name: string,
  { payload, run }: { payload?: string; run?: string },
): Promise<void> {
  const { delivered } = await client.signal(name, { payload: payloadOf(payload), run });
  const isHeld = run !== undefined && !delivered;
  print({ delivered }, () =>
    printable(isHeld ? `Run ${run} holds "${name}" until it waits for it.` : `Woke ${counted(delivered, "wait")}.`),
  );
}
