/** A push notification, as the HTTP call that carries it. */
import { StreamResponse } from "@a2a-js/sdk";
import { V03PushNotificationSerializer } from "@a2a-js/sdk/compat/v0_3/server";
import type { HttpCall } from "../../protocol/calls.ts";
import type { PushOrder, Task } from "../../protocol/tasks.ts";

export function pushCall(
  { url, token, authentication, version }: PushOrder,
  task: Task,
  allowPrivate: boolean,
): HttpCall {
  const { body, contentType } =
    version === "0.3"
      ? new V03PushNotificationSerializer().serialize(StreamResponse.fromJSON({ task }))
      : { body: JSON.stringify({ task }), contentType: "application/a2a+json" };
  const headers: HttpCall["headers"] = [["Content-Type", [contentType]]];
  if (token) headers.push(["X-A2A-Notification-Token", [token]]);
  if (authentication?.credentials)
    headers.push(["Authorization", [`${authentication.scheme} ${authentication.credentials}`]]);
  return { type: "http", method: "POST", url, headers, body, allowPrivate };
}
