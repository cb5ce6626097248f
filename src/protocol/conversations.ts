/** Plain messages, the conversations that they come in on, and the steps that wait for them. */
import { z } from "zod";
import type { JsonObject } from "../values/json.ts";
import { keyOfParts } from "./keys.ts";
import type { Waiter } from "./letters.ts";
import type { Principal, Role } from "./principals.ts";
import type { StartRequest } from "./runs.ts";
import type { NewEvent } from "./streams.ts";

/** The workflow of the agent's turns. No document can have this name. */
export const TURN = "stepwell.turn";

export const ANY_CONVERSATION = "*";
export const conversationName = z.string().min(1).max(256);

export interface PlainMessage {
  /** Its sender's name for it. The same sender's same id is delivered once. */
  id: string;
  /** The conversation, by the name that its sender uses: the `contextId` of A2A. */
  conversation: string;
  /** As A2A 1.0 writes them: `{text}`, `{data}`, `{url}` or `{raw}`. */
  parts: JsonObject[];
  /** Null for the deployment itself. */
  sender: Principal | null;
}

/** What an `a2a` start makes of a message. */
export type Work = { run: StartRequest } | { stream: string; event: NewEvent };

export interface Posting {
  message: PlainMessage;
  /** For a message that no step waits for. Without it, the conversation's agent gets the message. */
  otherwise?: Work | { refusal: string };
  /** Only the steps of this run may take it. */
  onlyRun?: string;
  /** No step takes a command: it goes straight to `otherwise`. */
  isCommand?: boolean;
}

export type Receipt =
  | { type: "woke" | "started"; run: string }
  | { type: "appended"; stream: string; id: string; seq: number }
  /** Nothing was kept, so the same message may come again. */
  | { type: "refused"; reason: "missing" | "unfit" | "full"; message: string };

/** Whose messages count: any that meet each stated condition. In `id`, `*` stands for any text. */
export type Addressee = { role?: Role; id?: string; labels?: Record<string, string> };

export interface MessageWait {
  waiter: Waiter;
  /** Without it, the run's principal, an operator and the deployment itself count. */
  from?: Addressee;
  owner: string | null;
  armedAt: number;
  deadlineAt?: number;
}

export type HeardMessage = {
  conversation: string;
  contextId: string;
  message: { message_id: string; text: string; parts: JsonObject[] };
  principal: string | null;
};

/** What a turn has from the run whose step began it. */
export type TurnOrigin = Pick<StartRequest, "lineage" | "ancestors" | "subscribers">;

/** From a `message` step, which hears a `Receipt`. The sender is whoever its run is bound to. */
export interface Relay {
  waiter: Waiter;
  message: PlainMessage;
  /** Only the runs of this principal may take it. */
  onlyOf?: string;
  origin: TurnOrigin;
  /** For the next message on the conversation, unless the agent takes this one. */
  reply?: MessageWait;
}

export interface ConversationServices {
  /** Keyed by `conversationKey`. */
  Conversation: {
    deliver(posting: Posting): Receipt;
    relay(relay: Relay): null;
    /** It comes through here so that it cannot overtake its relay. */
    withdraw(waiting: { conversation: string; reply: MessageWait }): null;
    forgetTurn(turn: { run: string }): null;
    forget(receipt: { name: string }): null;
  };
  /** Keyed by `inboxKey`. It knows the steps that wait on one name, whoever's conversation has that name. */
  Inbox: {
    listen(wait: MessageWait): { refusal: string } | null;
    leave(leaving: { wait: MessageWait; expired: boolean }): null;
    /** Wakes the oldest wait that the message counts for, and gives its run. */
    offer(posting: Pick<Posting, "message" | "onlyRun"> & { onlyOf?: string; except?: Waiter }): string | null;
  };
}

export const inboxKey = (conversation: string): string => keyOfParts(conversation);

/** A sender chooses the name, so each has conversations of its own. Operators share the deployment's. */
export const conversationKey = ({ sender, conversation }: Pick<PlainMessage, "sender" | "conversation">): string =>
  keyOfParts(sender && sender.role !== "operator" ? sender.id : null, conversation);

/** The id of the run or the event that a message leads to. */
export const workIdOf = ({ sender, id }: Pick<PlainMessage, "sender" | "id">): string =>
  keyOfParts("message", sender?.id ?? null, id);

export const textOf = (parts: JsonObject[]): string =>
  parts.flatMap(({ text }) => (typeof text === "string" ? text : [])).join("\n");

export const heardOf = ({ id, conversation, parts, sender }: PlainMessage): HeardMessage => ({
  conversation,
  contextId: conversation,
  message: { message_id: id, text: textOf(parts), parts },
  principal: sender?.id ?? null,
});
