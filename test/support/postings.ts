import { conversationKey } from "../../src/protocol/conversations.ts";
import { letter } from "../../src/protocol/letters.ts";

/** The reply is a `Receipt`. */
export const postingLetter = (posting) => letter("Conversation", conversationKey(posting.message), "deliver", posting);
