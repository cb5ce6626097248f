/** Finds what listens at a request's path: a `webhook` start, or a wait. */
import type { WebhookTerms } from "../../kinds/starts/webhook.ts";
import { reservationOf } from "../../kinds/webhook-fields.ts";
import type { Definition, Step } from "../../language/definition.ts";
import { webhookTermsOf } from "../../language/webhooks.ts";
import type { Catalog } from "../../protocol/catalog.ts";
import { CALLBACK_PREFIX, pathKey } from "../../protocol/webhooks.ts";
import type { Deployment } from "../deployment.ts";
import { callBack, callPath } from "./callbacks.ts";
import { type Answer, deliver } from "./deliveries.ts";
import type { Arrival } from "./requests.ts";

export { normalPath } from "../../kinds/webhook-fields.ts";

export type StartRoute = { definition: Definition; start: Step; terms: WebhookTerms };

export type Reception =
  Answer | { type: "received" } | { type: "unrouted" } | { type: "other-method"; allowed: string[] };

const tables = new WeakMap<Catalog, Promise<Map<string, StartRoute[]>>>();

/** In the catalog's order, so the configuration goes before a runtime definition whose path it has come to use. */
async function tableOf({ store }: Deployment, { entries }: Catalog): Promise<Map<string, StartRoute[]>> {
  const table = new Map<string, StartRoute[]>();
  const definitions = await Promise.all(entries.filter(({ armed }) => armed).map(({ hash }) => store.definition(hash)));
  for (const definition of definitions)
    for (const start of definition.starts) {
      const terms = webhookTermsOf(start);
      if (terms) table.set(terms.path, [...(table.get(terms.path) ?? []), { definition, start, terms }]);
    }
  return table;
}

async function startsAt(deployment: Deployment, path: string, fresh: boolean): Promise<StartRoute[]> {
  const catalog = await deployment.catalog({ fresh });
  const table = tables.get(catalog) ?? tableOf(deployment, catalog);
  tables.set(catalog, table);
  return (await table).get(path) ?? [];
}

export async function receive(deployment: Deployment, arrival: Arrival, gone: () => AbortSignal): Promise<Reception> {
  const { method, path } = arrival;
  const isCallback = path.startsWith(`${CALLBACK_PREFIX}/`);
  if (!isCallback && reservationOf(path, deployment.policy.webhooks?.besideApi ?? true)) return { type: "unrouted" };
  deployment.checkOpen();
  if (isCallback) {
    // Whatever its token, so a scanner that follows links neither uses one up nor learns of it.
    if (method !== "POST") return { type: "other-method", allowed: ["POST"] };
    const [run = "", ...token] = path.slice(CALLBACK_PREFIX.length + 1).split("/");
    await callBack(deployment, { run, token: token.join("/") }, arrival);
    return { type: "received" };
  }

  const takesIt = ({ terms }: StartRoute): boolean => terms.methods.some((allowed) => allowed === method);
  const known = await startsAt(deployment, path, false);
  const starts = known.some(takesIt) ? known : await startsAt(deployment, path, true);
  const route = starts.find(takesIt);
  if (route) return deliver(deployment, route, arrival, gone);

  const waits = await deployment.restate.call("CallbackPath", pathKey(path), "list", null);
  if (method === "POST" && (await callPath(deployment, waits, arrival))) return { type: "received" };
  const allowed = new Set(starts.flatMap(({ terms }) => terms.methods));
  if (waits.length && method !== "POST") allowed.add("POST");
  return allowed.size ? { type: "other-method", allowed: [...allowed] } : { type: "unrouted" };
}
