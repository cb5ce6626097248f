/** The built console in a real Chromium, before a real `serve`. One of each serves a whole test file. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, afterEach, test as base, beforeAll, expect } from "vitest";
import { freePort, Served, tokenOf } from "./stepwell.ts";

export const DESKTOP = { width: 1440, height: 900 };
export const PHONE = { width: 390, height: 844 };

const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name));
const executablePath =
  process.env.CHROMIUM ?? ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync);

if (!executablePath) {
  const missing = "no Chromium was found; install it, or set CHROMIUM to a browser's path";
  if (process.env.CI) throw new Error(missing);
  process.stderr.write(`The console's browser tests are skipped: ${missing}.\n`);
}

/** In place of Vitest's. */
export const test = base.skipIf(!executablePath);

export const launch = () => chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

export const button = (within, name) => within.getByRole("button", { name, exact: true });

/** Waits until it is there to be seen, or until it is not. */
export const sees = (locator: Locator) => locator.first().waitFor();
export const seesNo = (locator: Locator) => locator.first().waitFor({ state: "hidden" });

/**
 * Call it at the top of a file. `open(path)` gives a page in a fresh profile, signed in as `ops` unless `as` names
 * another principal or is null. A test fails if its pages throw, break the content security policy or leave the gateway.
 */
export async function useConsole(config = {}, options = {}) {
  const api = new Served(await freePort(), options);
  let browser: Browser;
  let faults = [];

  beforeAll(async () => {
    if (!executablePath && !options.evenWithoutBrowser) return;
    api.configure(config);
    [browser] = await Promise.all([executablePath && launch(), api.start()]);
  }, 120_000);
  afterEach(async () => {
    await Promise.all(browser?.contexts().map((context) => context.close()) ?? []);
    const found = faults;
    faults = [];
    expect(found).toEqual([]);
  });
  afterAll(() => Promise.all([browser?.close(), api.child && api.dispose()]));

  async function open(path, { as = "ops", ...settings } = {}): Promise<Page> {
    const context = await browser.newContext({ baseURL: api.url, viewport: DESKTOP, ...settings });
    context.setDefaultTimeout(30_000);
    if (as) await context.request.post("/v1/session", { headers: { authorization: `Bearer ${tokenOf(as)}` } });
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    page.on(
      "request",
      (request) => /^http:\/\/(127\.0\.0\.1|localhost):/.test(request.url()) || faults.push(request.url()),
    );
    await page.goto(path);
    return page;
  }
  return { api, open };
}
