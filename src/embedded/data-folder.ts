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
import { join } from "node:path";

export const DEFAULT_DATA_DIR = ".stepwell";
export const TOKEN_FILE = "operator-token";
export const URL_FILE = "gateway-url";

/** A socket's path has room for about 100 bytes, and Restate adds some 40 to this one. */
const MAX_SOCKET_BASE_BYTES = 60;

export class FolderInUseError extends Error {}

export const readIfThere = (file: string): string | undefined =>
  existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;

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
    /** The temporary folder that holds the link behind `shortPath`, if it needs one. */
    readonly linkFolder: string | undefined,
    private readonly held: Server,
  ) {}

  static async open(directory: string): Promise<DataFolder> {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    chmodSync(directory, 0o700);
    const path = realpathSync(directory);
    const linkFolder = Buffer.byteLength(path) > MAX_SOCKET_BASE_BYTES ? mkdtempSync("/tmp/stepwell-") : undefined;
    const shortPath = linkFolder ? join(linkFolder, "data") : path;
    if (linkFolder) symlinkSync(path, shortPath);
    const held = await lock(join(shortPath, "lock.sock"));
    if (held) return new DataFolder(path, shortPath, linkFolder, held);
    if (linkFolder) rmSync(linkFolder, { recursive: true });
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
    this.held.close();
    if (this.linkFolder) rmSync(this.linkFolder, { recursive: true, force: true });
  }
}
