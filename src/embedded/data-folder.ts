/** The folder of an embedded deployment: private to its user, and used by one process at a time. */
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const DEFAULT_DATA_DIR = ".stepwell";
export const TOKEN_FILE = "operator-token";
export const URL_FILE = "gateway-url";
/** Marks a folder that `serve` has used. */
export const SERVED_FILE = "served";

/** A socket's path has room for about 100 bytes, and Restate adds some 40 to this one. */
const MAX_SOCKET_BASE_BYTES = 60;

export class FolderInUseError extends Error {}

export const readIfThere = (file: string): string | undefined =>
  existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;

const removeFolder = (path: string): void => rmSync(path, { recursive: true, force: true, maxRetries: 5 });

const succeeds = (attempt: Promise<unknown>): Promise<boolean> =>
  attempt.then(
    () => true,
    () => false,
  );

/** A socket is a lock that no crash leaves held: one that nobody answers on is stale. */
async function lock(path: string): Promise<Server | undefined> {
  const probe = connect(path);
  const isHeld = await succeeds(once(probe, "connect"));
  probe.destroy();
  if (isHeld) return undefined;
  rmSync(path, { force: true });
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(path), "listening");
  return server;
}

export class DataFolder {
  private constructor(
    readonly path: string,
    /** The same folder by a path that is short enough for sockets. */
    readonly shortPath: string,
    /** What must not outlive this process: the folder of the link behind `shortPath`, and a temporary data folder. */
    readonly disposables: string[],
    private readonly held: Server,
  ) {}

  /** With no `directory`, a temporary one, which `close` removes. */
  static async open(directory?: string): Promise<DataFolder> {
    const given = directory ?? mkdtempSync(join(tmpdir(), "stepwell-run-"));
    mkdirSync(given, { recursive: true, mode: 0o700 });
    chmodSync(given, 0o700);
    const path = realpathSync(given);
    const disposables = directory === undefined ? [path] : [];
    let shortPath = path;
    if (Buffer.byteLength(path) > MAX_SOCKET_BASE_BYTES) {
      shortPath = join(mkdtempSync("/tmp/stepwell-"), "data");
      symlinkSync(path, shortPath);
      disposables.push(dirname(shortPath));
    }
    const held = await lock(join(shortPath, "lock.sock"));
    if (held) return new DataFolder(path, shortPath, disposables, held);
    disposables.forEach(removeFolder);
    throw new FolderInUseError(`another stepwell process is using the data folder ${directory}`);
  }

  read(name: string): string | undefined {
    return readIfThere(join(this.path, name));
  }

  write(name: string, text: string): string {
    const file = join(this.path, name);
    writeFileSync(`${file}.new`, `${text}\n`, { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
    return text;
  }

  /** The file's text, made once. */
  keep(name: string, make: () => string): string {
    return this.read(name) ?? this.write(name, make());
  }

  remove(name: string): void {
    rmSync(join(this.path, name), { force: true });
  }

  close(): void {
    // Or a client would send the token to whatever listens there next.
    this.remove(URL_FILE);
    this.held.close();
    this.disposables.forEach(removeFolder);
  }
}
