#!/usr/bin/env node
import { CommanderError } from "commander";
import { UnreadableError } from "../config/reading.ts";
import { messageOf } from "../values/text.ts";
import { EXIT, UsageError } from "./exit.ts";
import { dispatch } from "./program.ts";
import { printableLines } from "./terminal/text.ts";

const outputs = [process.stdout, process.stderr];

// A reader such as `head` may leave early.
for (const stream of outputs) {
  stream.on("error", (error) => {
    if (error.code !== "EPIPE") throw error;
  });
}

function explain(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode ? EXIT.usage : EXIT.ok;
  console.error(`stepwell: ${printableLines(messageOf(error))}`);
  return error instanceof UsageError || error instanceof UnreadableError ? EXIT.usage : EXIT.failed;
}

const code = await dispatch(process.argv.slice(2)).catch(explain);
// Exiting drops what a pipe has not taken yet.
await Promise.all(outputs.map((stream) => new Promise((flushed) => stream.write("", flushed))));
process.exit(code);
