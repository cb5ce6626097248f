import type { Answer } from "../../operations/gates.ts";
import type { GateRecord } from "../../operations/records.ts";
import { UsageError } from "../exit.ts";
import { answerFrom } from "../given.ts";
import { describeGate, howToAnswer } from "../terminal/records.ts";
import { counted, printable, timeTaken } from "../terminal/text.ts";
import { noteIfMore, type Remote } from "./remote.ts";

export async function list(
  remote: Remote,
  { run, workflow, limit }: { run?: string; workflow?: string; limit: number },
): Promise<void> {
  const { client, print, style, suggest } = remote;
  const found = await client.approvals({ run, workflow, limit: limit + 1 });
  const approvals = found.slice(0, limit);
  const describe = (gate: GateRecord): string => {
    const about = printable(`${gate.workflow}, run ${gate.run}, open for ${timeTaken(gate.opened_at, null)}`);
    return [style("dim", about), describeGate(gate, style), howToAnswer(gate, suggest)].join("\n");
  };
  print({ approvals }, () => approvals.map(describe).join("\n\n") || "No open gates.");
  noteIfMore(found, limit);
}

/** A run's id stands for its one open gate. */
async function findGate({ client }: Remote, id: string): Promise<GateRecord> {
  if (id.includes(".")) return client.approval(id);
  const { status } = await client.run(id);
  const [gate, ...others] = await client.approvals({ run: id, limit: 20 });
  if (!gate) throw new Error(`run ${id} has no open gate; it is ${status}`);
  if (!others.length) return gate;
  const lines = [gate, ...others].map((open) => `${open.id}  ${open.step}`);
  throw new UsageError([`run ${id} has several open gates; name one:`, ...lines].join("\n"));
}

async function send({ client, print }: Remote, gate: GateRecord, answer: Answer, verb: string): Promise<void> {
  const result = await client.answer(gate.id, answer);
  const rest = result.decided ? "" : ` It needs ${counted(gate.required - result.votes.length, "more approval")}.`;
  print(result, () => printable(`${verb} ${gate.step} in run ${gate.run} of ${gate.workflow}.${rest}`));
}

const deciding =
  (decision: "approve" | "deny", verb: string) =>
  async (remote: Remote, id: string, { comment }: { comment?: string }): Promise<void> => {
    const gate = await findGate(remote, id);
    if (gate.kind === "human")
      throw new UsageError(
        `${gate.step} asks a question; answer it with: ${remote.suggest("answer", id, "YOUR ANSWER")}`,
      );
    await send(remote, gate, { decision, comment }, verb);
  };

export const approve = deciding("approve", "Approved");
export const deny = deciding("deny", "Denied");

export async function answer(remote: Remote, id: string, text: string): Promise<void> {
  const gate = await findGate(remote, id);
  if (gate.kind === "approval") throw new UsageError(`${gate.step} is an approval; use approve or deny`);
  await send(remote, gate, { answer: answerFrom(text, gate) }, "Answered");
}
