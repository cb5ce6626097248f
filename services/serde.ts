import type { Serde } from "@restatedev/restate-sdk";

/** The SDK's own JSON makes a new encoder or decoder for each value, which costs more than most values do. */
export const json: Serde<unknown> = {
  contentType: "application/json",
  serialize: (value) => Buffer.from(JSON.stringify(value) ?? ""),
  deserialize: ({ buffer, byteOffset, length }) =>
    length ? JSON.parse(Buffer.from(buffer, byteOffset, length).toString()) : undefined,
};
