#!/usr/bin/env node
import { Command } from "commander";
import { messageOf } from "../values/text.ts";

const program = new Command("stepwell");
program
  .command("serve")
  .option("--config <file>")
  .option("--host <host>")
  .option("--port <port>", "", Number)
  .option("--data-dir <folder>", "", ".stepwell")
  .option("--role <role>", "", "all")
  .action(async (options) => (await import("./serve.ts")).serve(options));

await program.parseAsync().catch((error) => {
  console.error(`stepwell: ${messageOf(error)}`);
  process.exitCode = 2;
});
process.exit();
