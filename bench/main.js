/** Runs the benchmarks named on the command line, or the short ones. */
import { cpus, totalmem } from "node:os";

const SHORT = ["chain", "cost", "startup", "growth", "stream", "admission"];
const LONG = ["waiting", "soak"];

const names = process.argv.length > 2 ? process.argv.slice(2) : SHORT;
const unknown = names.find((name) => ![...SHORT, ...LONG].includes(name));
if (unknown) {
  console.error(`there is no benchmark "${unknown}"; choose from ${[...SHORT, ...LONG].join(", ")}`);
  process.exit(2);
}
console.log(`${cpus().length} × ${cpus()[0].model}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB, Node ${process.version}`);
for (const name of names) {
  console.log(`\n${name}`);
  await import(`./${name}.js`);
}
process.exit();
