/** The agent card, in the JSON of protocol 1.0 and of 0.3. */
import type { FastifyRequest } from "fastify";
import { vocabularyOf } from "../../operations/a2a/commands.ts";
import { skillsOf } from "../../operations/a2a/skills.ts";
import type { Principal } from "../../protocol/principals.ts";
import { COMMAND_EXTENSION, COMMAND_KEY } from "../../protocol/tasks.ts";
import { VERSION } from "../../values/package.ts";

const MODES = ["application/json", "text/plain"];

/** With a principal, it is the extended card: what that principal may do. */
export async function cardOf({ server: { deployment }, protocol, host }: FastifyRequest, principal?: Principal) {
  const url = `${(deployment.a2a.url ?? `${protocol}://${host}`).replace(/(\/a2a)?\/?$/, "")}/a2a`;
  const commands = {
    uri: COMMAND_EXTENSION,
    description: `A data part {"${COMMAND_KEY}": {"op": …}} starts, reads, signals or cancels a run`,
    params: { dataPartKey: COMMAND_KEY, ...(await vocabularyOf(deployment, principal)) },
  };
  return {
    name: (await deployment.catalog()).settings.instance,
    description: "Runs durable workflows. Each skill is a workflow, and each task is a run.",
    version: VERSION,
    supportedInterfaces: ["1.0", "0.3"].map((protocolVersion) => ({
      url,
      protocolBinding: "JSONRPC",
      protocolVersion,
    })),
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true, extensions: [commands] },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: MODES,
    defaultOutputModes: MODES,
    skills: await skillsOf(deployment, principal),
  };
}

/** It keeps `supportedInterfaces`, for the 1.0 clients that fetch a card without naming their version. */
export function legacyCardOf({ securityRequirements: _, ...card }: Awaited<ReturnType<typeof cardOf>>): object {
  return {
    ...card,
    protocolVersion: "0.3",
    url: card.supportedInterfaces[0]?.url,
    preferredTransport: "JSONRPC",
    supportsAuthenticatedExtendedCard: true,
    securitySchemes: { bearer: { type: "http", scheme: "Bearer" } },
    security: [{ bearer: [] }],
  };
}
