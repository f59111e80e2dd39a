// From nothing to an admitted connection: finds the binary, has it start the daemon, and shakes hands.

import { execFile, type ExecFileException } from 'node:child_process';
import { once } from 'node:events';
import { chmod, open, writeFile } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';

import { FRAME_BYTES, PROTOCOL } from './protocol.ts';

const COMMAND_MS = 20_000;
const HANDSHAKE_MS = 10_000;
const SOCKET_PATH_BYTES = 100;
const PLATFORM = `${process.platform}-${process.arch}`;
const NO_BINARY =
  `the plugin has no binary for ${PLATFORM}, and \`laneway\` is not on PATH; run \`cargo install --path .\` ` +
  'in a checkout of Laneway, or add a tarball that `scripts/dist` made on this platform';

/** A connection that carries one JSON value on each line. */
export class Wire {
  readonly #socket: Socket;
  readonly #lines: AsyncGenerator<string, void>;

  constructor(socket: Socket) {
    this.#socket = socket.setEncoding('utf8');
    this.#lines = lines(socket);
  }

  send(message: object): void {
    this.#socket.write(`${JSON.stringify(message, wellFormed)}\n`);
  }

  /** The next message. It throws once the connection is gone. */
  async receive<T>(): Promise<T> {
    const line = await this.#lines.next();
    if (line.done) throw new Error('the connection was lost');
    return JSON.parse(line.value);
  }

  close(reason?: Error): void {
    this.#socket.destroy(reason);
  }
}

/** Connects to the daemon, which is started if there is none. */
export async function connectToDaemon(signal: AbortSignal): Promise<Wire> {
  const daemon = await laneway<{ socket: string; home: string }>(['daemon', 'start'], signal);
  const socket = await reach(daemon.socket);
  const wire = new Wire(socket);
  socket.setTimeout(HANDSHAKE_MS, () => socket.destroy(new Error('it does not answer')));
  try {
    const { protocol, nonce } = await wire.receive<{ protocol: number; nonce: string }>();
    if (protocol !== PROTOCOL) {
      throw new Error('it is of another version than the plugin; update both, and run `laneway daemon stop`');
    }
    await writeFile(join(daemon.home, 'run', basename(nonce)), '', { flag: 'wx' });
    wire.send({});
    const { admitted } = await wire.receive<{ admitted: boolean }>();
    if (!admitted) throw new Error(`it found no proof that DSH can write to ${daemon.home}`);
    signal.throwIfAborted();
  } catch (error) {
    wire.close();
    throw error;
  }
  socket.setTimeout(0);
  return wire;
}

/** What `laneway` prints as JSON. The binary is the plugin's own for this platform, else the one on PATH. */
export async function laneway<T>(args: string[], signal: AbortSignal, timeout = COMMAND_MS): Promise<T> {
  const file = process.platform === 'win32' ? 'laneway.exe' : 'laneway';
  const bundled = join(import.meta.dirname, 'bin', PLATFORM, file);
  // A package manager may drop the executable bit. If it cannot be set and is missing, the start says so.
  await chmod(bundled, 0o755).catch(() => {});
  for (const program of [bundled, file]) {
    const { promise, resolve } = Promise.withResolvers<[ExecFileException | null, string, string]>();
    const options = { signal, timeout, maxBuffer: FRAME_BYTES, windowsHide: true };
    execFile(program, [...args, '--json'], options, (...outcome) => resolve(outcome));
    const [error, stdout, stderr] = await promise;
    // A binary whose C library is missing gives this too.
    if (error?.code === 'ENOENT') continue;
    // A command that has done only a part of its work exits with 1, and says the rest on stdout alone.
    if (error && (error.code !== 1 || stderr || !stdout)) throw new Error(stderr.trim() || error.message);
    return JSON.parse(stdout);
  }
  throw new Error(NO_BINARY);
}

async function reach(path: string): Promise<Socket> {
  const isTooLong = process.platform === 'linux' && Buffer.byteLength(path) > SOCKET_PATH_BYTES;
  const directory = isTooLong ? await open(dirname(path)) : undefined;
  try {
    const socket = connect(directory ? `/proc/self/fd/${directory.fd}/${basename(path)}` : path);
    await once(socket, 'connect');
    // An error reaches whoever receives next. Without a listener it would end DSH.
    return socket.on('error', () => {});
  } finally {
    await directory?.close();
  }
}

/** Splits at line feeds alone. `readline` also splits at U+2028, which JSON leaves as it is in a string. */
async function* lines(chunks: AsyncIterable<string>): AsyncGenerator<string, void> {
  let partial = '';
  for await (const chunk of chunks) {
    const parts = chunk.split('\n');
    parts[0] = partial + parts[0];
    partial = parts.pop() ?? '';
    yield* parts;
  }
}

/** The daemon refuses half a surrogate pair, which any text of a model's can have. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
