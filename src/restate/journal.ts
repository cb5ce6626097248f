/** The journal of an invocation that has not ended, as Restate's admin API shows it. */
import type { RestateClient } from "./client.ts";
import { literal } from "./listings.ts";

type Bytes = number[];
export type Result = "Void" | { Success?: Bytes };
type Target = { name: string; key?: string; handler: string };
type Request = { invocation_target: Record<string, Target>; parameter: Bytes; idempotency_key?: string | null };

/** The commands that Stepwell's handlers give. */
interface Commands {
  Input: object;
  Output: { result: Result };
  GetLazyState: { key: string; completion_id: number };
  GetEagerState: { key: string; result: Result };
  GetLazyStateKeys: object;
  GetEagerStateKeys: object;
  SetState: { key: string; value: Bytes };
  ClearState: { key: string };
  ClearAllState: object;
  GetPromise: { key: string };
  PeekPromise: { key: string };
  CompletePromise: { key: string; value: Result };
  Sleep: object;
  Call: { request: Request };
  OneWayCall: { request: Request };
  SendSignal: { target_invocation_id: string };
  Run: { completion_id: number };
  AttachInvocation: { target: { InvocationId: string } };
  CompleteAwakeable: { id: string; result: Result };
}

export type Command = { [Type in keyof Commands]: { type: Type; name: string } & Commands[Type] }[keyof Commands];

type Completion = { completion_id: number; result?: Result };
type Entry = { Command?: Record<string, object>; Notification?: { Completion?: Record<string, Completion> } };

export interface Journal {
  commands: Command[];
  /** By `completion_id`. */
  results: Map<number, Result | undefined>;
}

export async function selectJournal(restate: RestateClient, invocation: string): Promise<Journal> {
  const rows = await restate.query<{ entry_json: string }>(
    `SELECT entry_json FROM sys_journal WHERE id = ${literal(invocation)} ORDER BY index`,
  );
  const entries: Entry[] = rows.map(({ entry_json }) => JSON.parse(entry_json));
  const commands = entries.flatMap(({ Command = {} }) => Object.entries(Command));
  const completions = entries.flatMap(({ Notification }) => Object.values(Notification?.Completion ?? {}));
  return {
    commands: commands.map(([type, fields]) => ({ type, ...fields }) as Command),
    results: new Map(completions.map(({ completion_id, result }) => [completion_id, result])),
  };
}

export const bytesIn = (result: Result | undefined): Buffer | undefined =>
  typeof result === "object" && result.Success ? Buffer.from(result.Success) : undefined;
