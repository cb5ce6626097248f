/** One request and its whole reply. It dispatches by hand, since a stream for each reply would cost more than the step. */
import type { Dispatcher } from "undici";
import { inMib, MAX_VALUE_BYTES } from "../values/limits.ts";
import type { Abortable } from "./attempt.ts";
import { FinalError } from "./failures.ts";

export class ReplyTooLargeError extends FinalError {
  constructor() {
    super(`the reply is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
  }
}

export type Head = { status: number; headers: Record<string, string> };

/** The body of a reply whose head `isEnough` is left unread. */
export function exchange(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  signal: Abortable,
  isEnough: (head: Head) => boolean,
): Promise<Head & { bytes: Buffer }> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    let head: Head;
    let underWay: Dispatcher.DispatchController | undefined;
    function giveUp(): void {
      reject(signal.reason);
      underWay?.abort(signal.reason as Error);
    }
    function finish(): void {
      signal.removeEventListener("abort", giveUp);
      resolve({ status: head.status, headers: head.headers, bytes: Buffer.concat(chunks) });
    }
    if (signal.aborted) throw signal.reason;
    signal.addEventListener("abort", giveUp);
    dispatcher.dispatch(request, {
      onRequestStart(controller) {
        underWay = controller;
        if (signal.aborted) giveUp();
      },
      onResponseStart(controller, status, received) {
        if (status < 200) return;
        const headers = received as Head["headers"];
        for (const name in received) if (Array.isArray(received[name])) headers[name] = received[name].join(", ");
        head = { status, headers };
        if (!isEnough(head)) return;
        finish();
        controller.abort(new Error("the body is not needed"));
      },
      onResponseData(controller, chunk) {
        length += chunk.length;
        if (length > MAX_VALUE_BYTES) controller.abort(new ReplyTooLargeError());
        else chunks.push(chunk);
      },
      onResponseEnd: finish,
      onResponseError(_controller, error) {
        signal.removeEventListener("abort", giveUp);
        reject(error);
      },
    });
  });
}
