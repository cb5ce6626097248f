/** `npm run chaos`. docs/guarantees.md says what it checks. */
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InvalidArgumentError, Option, program } from "commander";
import { check, tally } from "./checker.js";
import { LAYOUTS } from "./layout.js";
import { Trial } from "./trial.js";

const MAX_SHOWN = 20;

function count(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1 up.");
  return Number(text);
}

const options = program
  .name("npm run chaos --")
  .addOption(new Option("--layout <name>", "which compose file to play").choices(LAYOUTS).default("single"))
  .option("--runs <count>", "how many runs the clients ask for", count, 1000)
  .option("--kills <count>", "how many processes are killed", count, 50)
  .option("--seed <number>", "fixes the inputs, the delays and the kills (default: a random one)", count)
  .option("--drain", "send SIGTERM, to gateways and services only; then no call may be repeated")
  .option("--plant", "roll Restate's disk back at the end, and succeed only if the checker sees the loss")
  .parse()
  .opts();
options.seed ??= randomInt(1, 1e6);

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const folder = mkdtempSync(join(tmpdir(), "stepwell-chaos-"));
console.log(`${JSON.stringify(options)}\nLogs and data are in ${folder}, which is kept if the run fails.`);

const startedAt = Date.now();
const record = await new Trial(options, folder).run();
writeFileSync(join(folder, "record.json"), JSON.stringify(record));
const violations = check(record);

for (const [name, value] of Object.entries(tally(record))) console.log(`${String(value).padStart(7)}  ${name}`);
for (const { rule, message } of violations.slice(0, MAX_SHOWN)) console.log(`${rule}: ${message}`);
console.log(`${violations.length} violations, after ${Math.round((Date.now() - startedAt) / 1000)} s`);

const passed = options.plant ? violations.some(({ message }) => message.includes("has no run")) : !violations.length;
if (options.plant) console.log(`The checker ${passed ? "found" : "missed"} the planted fault.`);
if (passed) rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
process.exit(passed ? 0 : 1);
