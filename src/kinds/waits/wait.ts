/** The forms of the `wait` kind. */

import { onMessage } from "../a2a/wait.ts";
import type { Kind } from "../kind.ts";
import { onResource } from "../mcp/waits.ts";
import { onSubagent } from "../models/subagent.ts";
import { onCondition } from "./forms/condition.ts";
import { onDeadline } from "./forms/deadline.ts";
import { onEvent } from "./forms/event.ts";
import { onRun } from "./forms/run.ts";
import { onSignal } from "./forms/signal.ts";
import { onWebhook } from "./forms/webhook.ts";

export const WAIT_FORMS: readonly Kind[] = [
  onWebhook,
  onSignal,
  onRun,
  onSubagent,
  onCondition,
  onEvent,
  onResource,
  onDeadline,
  onMessage,
];
