/** The fixed limits. The ones that a deployment can set are in `config/schema.ts`. */

export const MIB = 1024 * 1024;

export const MAX_DOCUMENT_BYTES = 2 * MIB;
export const MAX_REQUEST_BYTES = 8 * MIB;
/** An HTTP request or reply, and the output of most steps. */
export const MAX_VALUE_BYTES = 16 * MIB;
/** An output that gathers several values: a fan-out's results, or a reply both as text and parsed. */
export const MAX_GATHERED_BYTES = 64 * MIB;
/** A gate's question and details together, and one answer to it. */
export const MAX_GATE_BYTES = MIB;
/** What one letter may carry, as JSON. Restate retries a message of 32 MiB for ever. */
export const MAX_LETTER_BYTES = 28 * MIB;
/** The value at one memory key, a whole list included. */
export const MAX_MEMORY_BYTES = 8 * MIB;
/** The data of one event on a stream. */
export const MAX_EVENT_BYTES = MIB;
/** A batch of events closes once it has this much. */
export const MAX_BATCH_BYTES = 4 * MIB;
/** A run's state without its pages. */
export const MAX_STATE_BYTES = 16 * MIB;
export const MAX_JSON_DEPTH = 128;
/** Keys, values, punctuation and runs of space. 2 MiB of ordinary steps have about 600,000. */
export const MAX_YAML_TOKENS = 750_000;
export const MAX_CSV_LINES = 500_000;
export const MAX_CSV_CELLS = 3_000_000;
/** As many as a spreadsheet has. */
export const MAX_CSV_COLUMNS = 16_384;

/** To compile one definition. */
export const MAX_LOAD_OPERATIONS = 3_000_000;
export const MAX_DIAGNOSTICS = 1000;
export const MAX_EXPRESSION_LENGTH = 100_000;
export const MAX_PATTERN_LENGTH = 32_768;
export const MAX_SUBSCHEMAS = 5000;

export const MAX_TOP_LEVEL_STEPS = 512;
export const MAX_BODY_DEPTH = 4;
export const MAX_ELEMENTS = 100_000;
export const MAX_OPEN_BODIES = 10_000;
/** The steps of the bodies that open at one moment. More would not fit in a run's state. */
export const MAX_OPENED_STEPS = 200_000;
export const MAX_ITERATIONS = 10_000;
export const MAX_RETRIES = 20;
export const MAX_SEND_BACKS = 100;

export const MAX_SIGNAL_BYTES = MIB;
export const MAX_HELD_SIGNALS = 1000;
export const MAX_CHILD_DEPTH = 16;

export const MAX_WORKFLOW_RUNS = 1024;
/** A pool's slots come with every call to it. */
export const MAX_DEPLOYMENT_RUNS = 10_000;
export const MAX_QUEUED_RUNS = 100_000;

export const DEFAULT_RUN_TOKENS = 2_000_000;
export const DEFAULT_STEP_TIMEOUT_MS = 600_000;

export const MAX_CALL_MS = 24 * 3_600_000;
export const MAX_DURATION_MS = 100 * 365 * 24 * 3_600_000;

export const inMib = (bytes: number): string => `${bytes / MIB} MiB`;

export const MAX_APPROVERS = 100;
