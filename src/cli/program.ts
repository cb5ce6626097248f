/** The commands and their flags. Each command's module loads only when it is called, so the quick ones stay quick. */
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_DATA_DIR } from "../embedded/data-folder.ts";
import { RUN_STATUSES } from "../protocol/runs.ts";
import { VERSION } from "../values/package.ts";
import { EXIT } from "./exit.ts";
import { loadEnvFile } from "./given.ts";
import type { Remote } from "./remote/remote.ts";

/** It takes the command's arguments, then its options, and may give an exit code. */
type Handler<First extends unknown[] = []> = (...given: [...First, ...never[]]) => unknown;
type Loader<Loaded> = () => Promise<Loaded>;

const EPILOGUE = `
Also:
  stepwell --validate-config --config <file>   Check a configuration; JSON lines on stderr
  stepwell --workflow-schema                   The same as "schema workflow"

Examples:
  stepwell run refund.yaml --input '{"order": "A1", "amount": 900}'
  stepwell serve --config stepwell.yaml
  stepwell start refund --input-file order.json --wait

Exit codes: 0 completed, 1 failed or cancelled, 2 bad usage, definition or inputs,
3 stalled, 4 no model answered, 5 refused, 7 over a limit, 124 past the deadline.`;

/** These flags stand for commands, wherever among the words they are. */
const COMMAND_FLAGS = new Map([
  ["--validate-config", ["validate-config"]],
  ["--workflow-schema", ["schema", "workflow"]],
]);

const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
};

const withInputs = (command: Command): Command =>
  command
    .addOption(new Option("--input <json>", "the run's inputs").conflicts("inputFile"))
    .option("--input-file <file>", "the run's inputs, from a JSON file; - is stdin");

const withServer = (command: Command): Command =>
  command
    .optionsGroup("Finding the server:")
    .option("--url <url>", "its address (default: STEPWELL_URL); the token is STEPWELL_TOKEN")
    .option("--data-dir <folder>", "or its data folder, which holds both", DEFAULT_DATA_DIR)
    .optionsGroup("Options:");

class Program extends Command {
  exitCode: number = EXIT.ok;

  local(usage: string, description: string, load: Loader<Handler>, { hidden = false } = {}): Command {
    return this.command(usage, { hidden })
      .description(description)
      .action(async (...given) => {
        const code = await (await load())(...(given as never[]));
        if (typeof code === "number") this.exitCode = code;
      });
  }

  /** A client of a running server. Its handler takes the server first. */
  remote(usage: string, description: string, load: Loader<Handler<[Remote]>>): Command {
    const command = this.local(usage, description, async () => async (...given) => {
      const { useRemote } = await import("./remote/remote.ts");
      return useRemote(command.opts(), async (remote) => (await load())(remote, ...given));
    });
    return withServer(command).option("--json", "print JSON");
  }
}

function addLocalCommands(program: Program): void {
  const validate = () => import("./validate.ts");
  program.commandsGroup("Write and run:");
  program.local(
    "init [folder]",
    "Start a project: a configuration, a workflow and its tests",
    async () => (await import("./init.ts")).init,
  );
  withInputs(program.local("run <file>", "Run a workflow once", async () => (await import("./run.ts")).run))
    .option("--workflow <name>", "which one, if the file is a configuration with several")
    .option("--data-dir <folder>", "keep the run here, so that the same command carries it on after a crash")
    .option("--fresh", "cancel the unfinished run in --data-dir, and start another");
  program
    .local(
      "validate <paths...>",
      "Check workflows and configurations, or folders of them",
      async () => (await validate()).validate,
    )
    .option("--strict", "treat warnings as errors")
    .option("--json", "print each finding as a line of JSON");
  program
    .local("validate-config", "Check a configuration", async () => (await validate()).validateConfig, { hidden: true })
    .option("--config <file>", "the configuration (default: stepwell.yaml)")
    .option("--strict", "treat warnings as errors");
  program
    .local("test [paths...]", "Run workflow tests, on a virtual clock", async () => (await import("./test.ts")).test)
    .option("--name <text>", "only the tests whose name holds this")
    .option("--junit <file>", "also write a JUnit report")
    .option("--strict", "treat warnings as errors");
  program
    .local("graph <file>", "Print a workflow as a Mermaid diagram", async () => (await import("./graph.ts")).graph)
    .option("--workflow <name>", "which one, if the file is a configuration with several");
  program
    .local("schema", "Print a JSON Schema, for editors", async () => (await import("./schema.ts")).schema)
    .addArgument(new Argument("<document>", "what it describes").choices(["workflow", "config", "test"]));
  program
    .local("serve", "Serve workflows over HTTP", async () => (await import("./serve.ts")).serve)
    .option("--config <file>", "the configuration (default: stepwell.yaml, if there is one)")
    .option("--host <host>", "where to listen (default: gateway.host, else 127.0.0.1)")
    .option("--port <port>", "0 picks a free one (default: gateway.port, else 7410)", wholeNumber(0, 65_535))
    .option("--data-dir <folder>", "for the embedded Restate server and the operator's token", DEFAULT_DATA_DIR)
    .option("--metrics-listen <address>", "also serve /metrics on this port or host:port, with no token")
    .addOption(
      new Option("--role <role>", "which part to run, beside a Restate of your own")
        .choices(["all", "gateway", "services"])
        .default("all"),
    );
}

function addRemoteCommands(program: Program): void {
  const workflows = () => import("./remote/workflows.ts");
  const definitions = () => import("./remote/definitions.ts");
  const runs = () => import("./remote/runs.ts");
  const state = () => import("./remote/state.ts");
  const gates = () => import("./remote/gates.ts");
  const pausing = () => import("./remote/pausing.ts");
  const limit = () => new Option("--limit <count>", "at most this many").argParser(wholeNumber(1, 100_000)).default(50);
  program.commandsGroup("Use a running server:");
  program.remote("workflows", "List the workflows", async () => (await workflows()).workflows);
  program.remote("workflow <name>", "Show a workflow and its starts", async () => (await workflows()).workflow);
  program
    .remote("put <file>", "Create or replace a workflow", async () => (await definitions()).put)
    .option("--check", "only have the server check it");
  program.remote("delete <workflow>", "Delete a workflow that was put", async () => (await definitions()).remove);
  program.remote("arm <workflow>", "Let a workflow's triggers fire", async () => (await workflows()).arm);
  program.remote("disarm <workflow>", "Stop a workflow's triggers", async () => (await workflows()).disarm);
  withInputs(program.remote("start <workflow>", "Start a run", async () => (await runs()).start))
    .option("--wait", "follow the run, print its output, and exit as `run` does")
    .option("--idempotency-key <key>", "start one run, however often this key is sent")
    .option("--start <step>", "the start to fire, if there are several");
  program
    .remote("runs", "List runs, newest first", async () => (await runs()).list)
    .option("--workflow <name>", "only of this workflow")
    .addOption(new Option("--status <status>", "only with this status").choices(RUN_STATUSES))
    .option("--key <key>", "only with this key")
    .option("--parent <run>", "only the children of this run")
    .addOption(limit());
  program
    .remote("show <run>", "Show a run and its steps", async () => (await runs()).show)
    .option("--follow", "show its progress until it ends, and exit as `run` does");
  program
    .remote("steps <run>", "List the steps inside a run's bodies", async () => (await runs()).steps)
    .addOption(limit());
  program
    .remote("cancel <run>", "Cancel a run", async () => (await runs()).cancel)
    .option("--reason <text>", "kept as the run's error")
    .option("--no-compensate", "run no more compensations, even if they have begun");
  program
    .remote("retry <run>", "Go on from an ended run, and keep its finished steps", async () => (await runs()).retry)
    .option("--from <step>", "run this step again, and all that follows it")
    .option("--latest", "go by the workflow's latest definition")
    .option("--wait", "follow the new run to its end, and print its output");
  for (const [verb, description] of [
    ["pause", "Let a run start no more steps"],
    ["resume", "Let a paused run go on"],
  ] as const) {
    program
      .remote(`${verb} [run]`, description, async () => (await pausing())[verb])
      .option("--reason <text>", "kept in the history")
      .option("--before-step <step>", "set a breakpoint: go on as far as this step, and pause there")
      .addOption(new Option("--deployment", "the whole deployment, in place of one run").conflicts("beforeStep"));
  }
  program
    .remote("audit", "List who did what, newest first", async () => (await import("./remote/audit.ts")).audit)
    .option("--by <principal>", "only by this principal")
    .option("--action <action>", "only this action, such as gate.approved")
    .option("--workflow <name>", "only about this workflow")
    .option("--run <run>", "only about this run")
    .addOption(limit());
  program.remote("status", "Say whether the deployment is paused", async () => (await pausing()).status);
  program
    .remote("signal <name>", "Send a signal", async () => (await import("./remote/signals.ts")).signal)
    .option("--run <run>", "to this run, which holds it until it waits for it (default: to all who listen now)")
    .option("--payload <json>", "what it carries");
  program
    .remote("emit <stream> <subject>", "Append an event to a stream", async () => (await state()).emit)
    .option("--data <json>", "what it carries")
    .option("--correlation <text>", "what it is about, for a correlate start")
    .option("--id <id>", "append one event, however often this id is sent");
  program.remote("artifact <id>", "Print an artifact's content", async () => (await state()).artifact);
  program
    .remote("approvals", "List the open gates: approvals and questions", async () => (await gates()).list)
    .option("--run <run>", "only of this run")
    .option("--workflow <name>", "only of this workflow")
    .addOption(limit());
  program
    .remote("approve <gate>", "Approve a gate, named by its id or its run's", async () => (await gates()).approve)
    .option("--comment <text>", "kept with the decision");
  program
    .remote("deny <gate>", "Deny a gate", async () => (await gates()).deny)
    .option("--comment <text>", "kept with the decision");
  program.remote("answer <gate> <answer>", "Answer a question, with text or JSON", async () => (await gates()).answer);
  withServer(
    program.local("mcp", "Offer its workflows as MCP tools over stdio", async () => (await import("./mcp.ts")).mcp),
  );
}

/** Carries out a command line, and gives its exit code. */
export async function dispatch(words: string[]): Promise<number> {
  const program = new Program("stepwell")
    .description("Durable workflows: YAML graphs of calls, fan-outs and approvals that no crash loses.")
    .version(VERSION, "-V, --version", "print the version")
    .helpOption("-h, --help", "print help, for any command")
    .option("--env <file>", "load variables from a dotenv file; may be repeated", (file, files: string[] = []) => [
      ...files,
      file,
    ])
    .configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace("[options]", "").trim()}`,
    })
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, "stepwell:")) })
    .showHelpAfterError("Add --help to see how it is used.")
    .addHelpText("after", EPILOGUE)
    .exitOverride();
  // A variable that is set stays as it is, so the last file goes first.
  program.hook("preAction", () => program.opts<{ env?: string[] }>().env?.toReversed().forEach(loadEnvFile));
  addLocalCommands(program);
  addRemoteCommands(program);
  program.helpCommand("help [command]", "Print a command's help");

  const flag = words.find((word) => COMMAND_FLAGS.has(word)) ?? "";
  const rest = flag ? words.filter((word) => word !== flag) : words;
  await program.parseAsync([...(COMMAND_FLAGS.get(flag) ?? []), ...rest], { from: "user" });
  return program.exitCode;
}
