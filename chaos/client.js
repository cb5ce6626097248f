/** A careful user of the API: it asks the gateways in turn, and notes only what it was told. */
import { setTimeout as sleep } from "node:timers/promises";

export const TOKEN = "chaos-operator-token-0123456789abcdef";
const REQUEST_MS = 45_000;
const PAUSE_MS = 1000;

export async function until(what, attempt, withinMs = 300_000) {
  for (const giveUpAt = Date.now() + withinMs; Date.now() < giveUpAt; await sleep(PAUSE_MS / 4)) {
    const result = await attempt();
    if (result) return result;
  }
  throw new Error(`waited ${withinMs / 1000} s in vain for ${what}`);
}

export class Client {
  /** Replies that no outage explains. */
  faults = [];
  #turn = 0;

  constructor(gatewayUrls) {
    this.gatewayUrls = gatewayUrls;
  }

  /** Undefined if the request may or may not have been carried out. One that reached no gateway is sent again. */
  async attempt(path, body, headers = {}) {
    for (;;) {
      try {
        const reply = await fetch(this.gatewayUrls[this.#turn++ % this.gatewayUrls.length] + path, {
          method: body ? "POST" : "GET",
          headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", ...headers },
          body: JSON.stringify(body),
          signal: AbortSignal.timeout(REQUEST_MS),
        });
        const text = await reply.text();
        if (reply.status < 500) return { ok: reply.ok, status: reply.status, json: JSON.parse(text || "null") };
        if (reply.status !== 503) this.faults.push(`${path} answered ${reply.status}: ${text}`);
      } catch (error) {
        if (error.cause?.code === "ECONNREFUSED") {
          await sleep(PAUSE_MS / this.gatewayUrls.length ** 3);
          continue;
        }
      }
      return sleep(PAUSE_MS);
    }
  }

  /** For a request that is safe to repeat. */
  async insist(path, body, headers) {
    for (;;) {
      const reply = await this.attempt(path, body, headers);
      if (reply) return reply;
    }
  }

  /** The run once it has ended, or undefined if there is no such run. */
  async ended(id) {
    for (;;) {
      const { ok, json } = await this.insist(`/v1/runs/${id}?wait=30s`);
      if (!ok || json.finished_at) return ok ? json : undefined;
    }
  }

  async list(name) {
    const all = [];
    for (let cursor = ""; cursor !== null; ) {
      const { json } = await this.insist(`/v1/${name}?limit=1000${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
      all.push(...json[name]);
      cursor = json.next;
    }
    return all;
  }
}
