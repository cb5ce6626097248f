/** The open connections, for a process to close without loading the SDK. */
import type { McpServer } from "./server.ts";

type Open = { server: McpServer; retire(): void; close(): Promise<void> };

export const connections = new Map<string, Open>();

/** At a reload. A server whose entry has only changed is replaced at its next call. */
export function retireConnections(kept: McpServer[]): void {
  for (const connection of connections.values())
    if (!kept.some(({ name }) => name === connection.server.name)) connection.retire();
}

export async function closeConnections(): Promise<void> {
  const open = [...connections.values()];
  connections.clear();
  await Promise.all(open.map((connection) => connection.close()));
}
