/** Restate, the services and the operations of one process, started in order and stopped in reverse. */

import { randomBytes } from "node:crypto";
import { isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Endpoint } from "../../services/endpoint.ts";
import type { Host } from "../../services/handlers.ts";
import type { Configuration } from "../config/load.ts";
import { runSettingsOf, runtimePolicyOf } from "../config/settings.ts";
import { turnOf } from "../config/turn.ts";
import { publicUrlsOf } from "../config/webhooks.ts";
import { DataFolder, TOKEN_FILE } from "../embedded/data-folder.ts";
import { identityKeyOf } from "../embedded/identity.ts";
import { EmbeddedRestate } from "../embedded/server.ts";
import { type Access, Deployment } from "../operations/deployment.ts";
import { callForStep } from "../operations/tools/built-ins.ts";
import { closeConnections, retireConnections } from "../outbound/mcp/pool.ts";
import type { OutboundSettings } from "../outbound/perform.ts";
import { Secrets } from "../outbound/secrets.ts";
import { CATALOG_KEY } from "../protocol/catalog.ts";
import type { Principal } from "../protocol/principals.ts";
import { RestateClient } from "../restate/client.ts";
import { isForgotten, register } from "../restate/registration.ts";
import { Telemetry } from "../telemetry/telemetry.ts";
import { messageOf } from "../values/text.ts";
import { asUsageError, UsageError } from "./exit.ts";

const PORT_FILE = "service-port";
const USUAL_SERVICE_PORT = 9080;
const DRAIN_MS = 10_000;
const MIN_CLIENT_SECRET_LENGTH = 16;
const RETRY_MS = 40;
const COMPLAIN_EVERY_MS = 10_000;
const REGISTRATION_CHECK_MS = 3000;

export type Role = "all" | "gateway" | "services";

export interface StackOptions {
  /** Left out, an embedded Restate gets a temporary folder. */
  dataDir?: string;
  /** One that is starting already. The stack stops it. */
  embedded?: EmbeddedRestate;
  role: Role;
  log: Logger;
  /** Makes the operator's token even beside the configuration's principals. */
  withOperator?: boolean;
  forced?: Host["forced"];
}

export const urlOf = (host: string, port: number): string => {
  const reachable = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
};

/** Who holds the token in the data folder. */
export const OPERATOR: Principal = { id: "operator", role: "operator", labels: {}, grants: [] };

export class Stack {
  readonly deployment: Deployment;
  /** Made only where the configuration names no principal. */
  operatorToken?: string;
  /** Rejects if the embedded server cannot be kept running. */
  failure: Promise<never> = new Promise(() => {});
  readonly #embedded?: EmbeddedRestate;
  readonly #identityKeys: string[];
  readonly #stopping = new AbortController();
  #endpoint?: Endpoint;

  private constructor(
    public configuration: Configuration,
    private readonly options: StackOptions,
    /** Only an embedded Restate has one. */
    readonly folder: DataFolder | undefined,
    telemetry: Telemetry,
  ) {
    const { url = "", admin_url = "", token, prefix } = configuration.config.restate;
    this.#embedded = options.embedded ?? (folder && new EmbeddedRestate(folder, options.log));
    const { ingress, admin } = this.#embedded ?? { ingress: url, admin: admin_url };
    const bearer = token && new Secrets(configuration.directory).reveal(token);
    this.#identityKeys = this.#embedded ? [this.#embedded.identityKey] : this.#identityKeysOf(configuration);
    this.deployment = new Deployment(new RestateClient({ ingress, admin, token: bearer, prefix }), telemetry);
    this.deployment.configure(this.#accessOf(configuration));
    this.deployment.outbound = this.#outboundOf(configuration);
  }

  /** Takes the data folder and reads the secrets, but starts nothing. */
  static async prepare(configuration: Configuration, options: StackOptions): Promise<Stack> {
    const isEmbedded = !configuration.config.restate.url;
    if (isEmbedded && options.role !== "all")
      throw new UsageError(`--role ${options.role} needs restate.url in the configuration`);
    const folder =
      options.embedded?.folder ?? (isEmbedded ? await DataFolder.open(options.dataDir).catch(asUsageError) : undefined);
    try {
      return new Stack(configuration, options, folder, await Telemetry.open(options.log));
    } catch (error) {
      await options.embedded?.stop(true);
      folder?.close();
      return asUsageError(error);
    }
  }

  /** Returns when a run can start. Beside a Restate that is not up yet, it waits for as long as that takes. */
  async start(): Promise<void> {
    if (this.#embedded) this.failure = this.#embedded.keepRunning().then(() => new Promise(() => {}));
    const starting = async (): Promise<void> => {
      if (this.options.role !== "gateway") await this.#serveServices();
      await this.#persist("apply the configuration", () =>
        this.apply(this.configuration, this.#embedded !== undefined),
      );
    };
    await Promise.race([starting(), this.failure]);
    this.deployment.isOpen = true;
  }

  /** Throws only before anything has changed; it waits out an outage. False if a higher revision is active. */
  reload(configuration: Configuration): Promise<boolean> {
    this.#accessOf(configuration);
    this.configuration = configuration;
    return this.#persist("apply the configuration", () => this.apply(configuration));
  }

  async apply(configuration: Configuration, restarted = false): Promise<boolean> {
    const {
      deployment,
      options: { log },
    } = this;
    const { config, workflows } = configuration;
    const access = this.#accessOf(configuration);
    const entries = await Promise.all(
      workflows.map(async ({ definition, file, text }) => {
        const { store } = deployment;
        const [key] = await Promise.all([text && store.putText(text), store.putDefinition(definition)]);
        return { name: definition.name, hash: definition.hash, armed: definition.armed, file, text: key };
      }),
    );
    const turn = turnOf(config);
    if (turn) await deployment.store.putDefinition(turn);
    this.configuration = configuration;
    deployment.outbound = this.#outboundOf(configuration);
    retireConnections(config.mcp.servers);
    const application = {
      revision: config.revision,
      settings: { ...runSettingsOf(config), turn: turn?.hash, urls: publicUrlsOf(config, deployment.listeners) },
      entries,
      streams: config.streams,
      subagents: config.subagents,
      toolServers: config.mcp.servers.map(({ name, ns }) => ({ name, ns })),
      restarted,
    };
    const applied = await deployment.restate.call("Catalog", CATALOG_KEY, "apply", application);
    if (applied.type === "applied")
      await deployment.restate.send("Retention", CATALOG_KEY, "plan", {
        retentionMs: config.retention.runs,
        auditMs: config.retention.audit,
      });
    deployment.configure(access);
    deployment.forgetCatalog();
    if (applied.type === "stale")
      log.warn(
        `revision ${applied.revision} is active, so the workflows of revision ${config.revision} were not applied`,
      );
    else
      for (const name of applied.shadowed)
        log.warn(`the configuration now defines "${name}", so its runtime definition was discarded`);
    return applied.type === "applied";
  }

  /** `abruptly` is for data that is about to be thrown away. */
  async stop(abruptly = false): Promise<void> {
    this.#stopping.abort();
    this.deployment.isOpen = false;
    await this.#endpoint?.drain(abruptly ? 0 : DRAIN_MS);
    await closeConnections();
    await this.deployment.restate.close();
    await this.deployment.telemetry.tracing?.close();
    await this.#embedded?.stop(abruptly);
    this.folder?.close();
  }

  #outboundOf({ config, directory }: Configuration): OutboundSettings {
    return { ...config, directory, builtIn: (call, signal) => callForStep(this.deployment, call, signal) };
  }

  #identityKeysOf({ config, directory }: Configuration): string[] {
    const keys = this.options.role === "gateway" ? [] : config.restate.identity_keys;
    return keys.map((key) => identityKeyOf(new Secrets(directory).reveal(key)));
  }

  #accessOf({ config, directory }: Configuration): Access {
    const secrets = new Secrets(directory);
    const named = this.options.role === "services" ? [] : config.principals;
    const principals = named.map((principal) => ({ ...principal, token: secrets.reveal(principal.token) }));
    for (const { id, token } of principals) {
      const first = principals.find((other) => other.token === token);
      if (first?.id !== id) throw new UsageError(`the principals "${first?.id}" and "${id}" have the same token`);
    }
    this.operatorToken =
      principals.length && !this.options.withOperator
        ? undefined
        : this.folder?.keep(TOKEN_FILE, () => randomBytes(24).toString("base64url"));
    if (this.operatorToken) principals.push({ ...OPERATOR, token: this.operatorToken });
    else this.folder?.remove(TOKEN_FILE);
    const oidc = this.options.role === "services" ? undefined : config.oidc;
    const clientSecret = oidc?.client_secret && secrets.reveal(oidc.client_secret);
    if (clientSecret && clientSecret.length < MIN_CLIENT_SECRET_LENGTH)
      throw new UsageError(
        `oidc.client_secret signs sessions, so it needs ${MIN_CLIENT_SECRET_LENGTH} characters or more`,
      );
    return {
      principals,
      oidc: oidc && { ...oidc, client_secret: clientSecret },
      gateway: config.gateway,
      policy: runtimePolicyOf(config),
      webhooks: { directory, defaultAuth: config.webhooks.default_auth },
      a2a: { ...config.a2a, url: config.a2a.url ?? (config.a2a.listen ? undefined : config.gateway.url) },
    };
  }

  async #serveServices(): Promise<void> {
    const {
      folder,
      deployment: { restate, store, telemetry, openGates },
      options: { log, forced },
    } = this;
    const { service_host, service_port, service_url } = this.configuration.config.restate;
    const outbound: Host["outbound"] = () => this.deployment.outbound;
    const catalog: Host["catalog"] = (options) => this.deployment.catalog(options);
    const host: Host = { restate, store, telemetry, outbound, catalog, replicated: service_url !== undefined, forced };
    if (this.#embedded) host.openGates = openGates;
    const identityKeys = this.#identityKeys;
    if (!identityKeys.length)
      log.warn(
        `restate.identity_keys is not set, so whoever reaches the services on ${service_host} can use every secret`,
      );
    // Loaded only now, while the embedded server starts.
    const { openEndpoint } = await import("../../services/endpoint.ts");
    const open = (port: number): Promise<Endpoint> =>
      openEndpoint(host, { host: service_host, port, identityKeys, log });
    // Slices in flight at a crash keep dialling the port that they knew.
    const keepsPort = folder && service_port === undefined;
    this.#endpoint = await (keepsPort
      ? open(Number(folder.read(PORT_FILE) ?? 0)).catch(() => open(0))
      : open(service_port ?? USUAL_SERVICE_PORT));
    folder?.write(PORT_FILE, String(this.#endpoint.port));
    const url = service_url ?? urlOf(service_host, this.#endpoint.port);
    const announce = (): Promise<void> =>
      this.#persist(`register the services at ${url}`, () => register(restate, url, !host.replicated));
    await announce();
    // It ends only by the abort in `stop`.
    if (!this.#embedded) this.#stayRegistered(announce).catch(() => {});
  }

  /** A Restate that has lost its data knows neither the services nor the workflows. */
  async #stayRegistered(announce: () => Promise<void>): Promise<never> {
    for (;;) {
      await sleep(REGISTRATION_CHECK_MS, undefined, { signal: this.#stopping.signal });
      if (!(await isForgotten(this.deployment.restate))) continue;
      this.options.log.warn("Restate no longer knows the services, so they register again; was its data lost?");
      await announce();
      await this.#persist("apply the configuration", () => this.apply(this.configuration));
    }
  }

  async #persist<Result>(task: string, attempt: () => Promise<Result>): Promise<Result> {
    for (let quietUntil = Date.now() + COMPLAIN_EVERY_MS; ; await sleep(RETRY_MS, undefined, this.#stopping)) {
      try {
        return await attempt();
      } catch (error) {
        if (Date.now() < quietUntil) continue;
        this.options.log.warn(`still trying to ${task}: ${messageOf(error)}`);
        quietUntil = Date.now() + COMPLAIN_EVERY_MS;
      }
    }
  }
}
