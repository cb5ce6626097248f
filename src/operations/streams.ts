import { ulid } from "ulid";
import type { Principal } from "../protocol/principals.ts";
import { type NewEvent, type StreamRefusal, undeclaredStream } from "../protocol/streams.ts";
import { NAME_PATTERN } from "../values/shapes.ts";
import { shorten } from "../values/text.ts";
import type { Deployment } from "./deployment.ts";
import { requireGrant } from "./permissions.ts";
import { type Reason, Refusal } from "./refusal.ts";

const REASONS: Record<StreamRefusal["type"], Reason> = { undeclared: "missing", full: "full", unfit: "unfit" };

export type EventOrder = Pick<NewEvent, "subject"> & Partial<Pick<NewEvent, "id" | "data" | "correlation">>;
export type AppendRecord = { id: string; seq: number };

/** Returns once the event is durable. An id that the stream still has gives the earlier event's place. */
export async function appendEvent(
  { restate }: Deployment,
  principal: Principal,
  stream: string,
  { id = ulid(), subject, data = null, correlation = null }: EventOrder,
): Promise<AppendRecord> {
  requireGrant(principal, "stream.append");
  if (!NAME_PATTERN.test(stream)) throw new Refusal("missing", undeclaredStream(shorten(stream, 70)));
  const appended = await restate.call("Stream", stream, "append", { id, subject, data, correlation });
  if ("message" in appended) throw new Refusal(REASONS[appended.type], appended.message);
  return { id, seq: appended.seq };
}
