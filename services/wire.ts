/**
 * One write to Restate for each `ctx.run`, where the SDK makes three, and Restate's log has an append for two of them.
 *
 * The SDK announces a run before its closure starts, proposes the result afterwards, and then says what it awaits.
 * The announcement can travel with the result, since a replay executes a run that has no result either way.
 * The service protocol makes the third message optional: only Restate's introspection shows it.
 */
import type { Http2ServerResponse } from "node:http2";

const HEADER_BYTES = 8;
const RUN_COMMAND = 0x0411;
const AWAITING_ON = 0x0006;

/** A message starts with its type in two bytes, and the length of its body in bytes 4 to 7. */
function typeIfAlone(chunk: Uint8Array): number | undefined {
  const { readUInt16BE, readUInt32BE } = Buffer.prototype;
  const isAlone = chunk.length >= HEADER_BYTES && readUInt32BE.call(chunk, 4) === chunk.length - HEADER_BYTES;
  return isAlone ? readUInt16BE.call(chunk, 0) : undefined;
}

export function sparingWrites(response: Http2ServerResponse): Http2ServerResponse {
  const send = response.write.bind(response);
  const held: Uint8Array[] = [];
  function write(chunk: Uint8Array, written: (error?: Error) => void): boolean {
    const type = typeIfAlone(chunk);
    if (type === RUN_COMMAND) held.push(chunk);
    else if (type !== AWAITING_ON)
      return send(held.length ? Buffer.concat([...held.splice(0), chunk]) : chunk, written);
    written();
    return true;
  }
  return Object.assign(response, { write });
}
