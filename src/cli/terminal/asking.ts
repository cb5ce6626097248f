/** Asks a gate at the terminal. */
import { createInterface } from "node:readline/promises";
import type { Answer } from "../../operations/gates.ts";
import type { GateRecord } from "../../operations/records.ts";
import { answerFrom, yesOrNo } from "../given.ts";

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Undefined after Ctrl-D or Ctrl-C, or once `signal` aborts. */
export async function ask(gate: GateRecord, signal: AbortSignal): Promise<Answer | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController();
  terminal.on("close", () => closed.abort());
  // The prompt takes Ctrl-C as a key, so the process would not hear of it.
  terminal.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  const line = (prompt: string): Promise<string> =>
    terminal.question(`  ${prompt} `, { signal: AbortSignal.any([signal, closed.signal]) });
  try {
    if (gate.kind === "human") return { answer: answerFrom(await line("Your answer:"), gate) };
    let approves: boolean | undefined;
    while (approves === undefined) approves = yesOrNo(await line("Approve? [y/n]"));
    return approves ? { decision: "approve" } : { decision: "deny", comment: (await line("Why? (optional)")) || null };
  } catch (error) {
    if (signal.aborted || closed.signal.aborted) return undefined;
    throw error;
  } finally {
    terminal.close();
  }
}
