/** Tells those who asked how a run has ended. */
import { filled } from "../protocol/letters.ts";
import type { Ending, EndStatus } from "../protocol/runs.ts";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";
import type { Machine } from "./machine.ts";

export async function tellSubscribers(machine: Machine): Promise<void> {
  const { state, data } = machine;
  const blanks = Object.values(state.subscribers ?? {});
  delete state.subscribers;
  if (!blanks.length) return;
  const { id: run, workflow, status, error, principal, tokens, output } = state;
  const ending: Ending = { run, workflow, status: status as EndStatus, error, principal, tokens, output: null };
  if (output && "page" in output && output.size > MAX_VALUE_BYTES) {
    ending.lost = `its output is over the limit of ${inMib(MAX_VALUE_BYTES)} for a value that passes between runs`;
  } else {
    ending.output = await data.load(() => data.read(output));
  }
  machine.tell(blanks.map((blank) => filled(blank, ending)));
}
