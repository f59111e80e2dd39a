// The daemon as one lasting peer, over connections that come and go. Every request is safe to send again.

import { setTimeout as sleep } from 'node:timers/promises';

import { connectToDaemon, type Wire } from './connect.ts';
import { attempt, messageOf } from './log.ts';
import { FRAME_BYTES } from './protocol.ts';
import type { Catalogue, Command, Envelope, Methods, Refusal } from './protocol.ts';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 3000;
/** A connection that has lasted this long ends an outage. A daemon that dies sooner is still failing. */
const STEADY_MS = 2000;
/** How long an outage may hold up a tool call or a click. */
const OUTAGE_LIMIT_MS = 8000;
const HEARTBEAT_MS = 3000;
/** After this many with no word, a daemon counts as gone. Unlike a clock, they stop while DSH itself is asleep. */
const SILENT_BEATS = 3;

export type Notice = Extract<Command, { method: 'deliver' }>['params'];
export type Question = Extract<Command, { method: 'ask' }>['params'];
/** A command that wants an answer. */
export type OpenCommand = Exclude<Command, { method: 'catalogue' | 'withdraw' }>;

/** Aborting `signal` ends the wait for an answer, and leaves any job going. */
type Options = Envelope & { signal?: AbortSignal };

export interface Listener {
  /** There is a new connection, which knows nothing of the last. */
  connected(): void;
  unreachable(problem: unknown): void;
  catalogue(catalogue: Catalogue): void;
  /** Gives the answer, or nothing if the command cannot be carried out for now. */
  carryOut(command: OpenCommand, withdrawn: AbortSignal): unknown;
}

interface Pending {
  request: Envelope & { id: number; method: keyof Methods; params: unknown };
  resolve(result: unknown): void;
  reject(problem: unknown): void;
}

type Answer = { id: number; result?: unknown; error?: Refusal };

export class Daemon {
  readonly #closing = new AbortController();
  readonly #pending = new Map<number, Pending>();
  #wire: Wire | undefined;
  #lastId = 0;

  /** Keeps a connection up until `close`. It never rejects. */
  async run(listener: Listener): Promise<void> {
    const { signal } = this.#closing;
    let outage = { since: performance.now(), pause: FIRST_PAUSE_MS };
    while (!signal.aborted) {
      let connectedAt = Infinity;
      try {
        const wire = await connectToDaemon(signal);
        connectedAt = performance.now();
        await this.#serve(wire, listener);
      } catch (problem) {
        if (signal.aborted) return;
        const now = performance.now();
        if (now - connectedAt > STEADY_MS) outage = { since: now, pause: FIRST_PAUSE_MS };
        if (now - outage.since > OUTAGE_LIMIT_MS) this.#failCalls(problem);
        listener.unreachable(problem);
      }
      await sleep(outage.pause, undefined, { ref: false });
      outage.pause = Math.min(outage.pause * 2, LONGEST_PAUSE_MS);
    }
  }

  /** Asks this daemon or the next. */
  async request<Method extends keyof Methods>(
    method: Method,
    params: Methods[Method]['params'],
    { signal, ...envelope }: Options = {},
  ): Promise<Methods[Method]['result']> {
    const stop = AbortSignal.any(signal ? [this.#closing.signal, signal] : [this.#closing.signal]);
    stop.throwIfAborted();
    const request = { id: ++this.#lastId, method, params, ...envelope };
    // The daemon could not tell which request it refuses.
    if (Buffer.byteLength(JSON.stringify(request)) > FRAME_BYTES) {
      throw new Error(`the call is over the limit of ${FRAME_BYTES >> 20} MiB; name files instead`);
    }
    const { promise, resolve, reject } = Promise.withResolvers<Methods[Method]['result']>();
    const abandon = (): void => {
      this.#tell(this.#wire, 'host.abandon', { request: request.id });
      reject(stop.reason);
    };
    stop.addEventListener('abort', abandon);
    this.#pending.set(request.id, { request, resolve, reject });
    this.#wire?.send(request);
    try {
      return await promise;
    } finally {
      this.#pending.delete(request.id);
      stop.removeEventListener('abort', abandon);
    }
  }

  isConnected(): boolean {
    return this.#wire !== undefined;
  }

  close(): void {
    this.#closing.abort();
    this.#wire?.close();
  }

  /** Serves one connection, and throws the reason for its end. */
  async #serve(wire: Wire, listener: Listener): Promise<never> {
    // A command's number means something on its own connection only, so no answer is ever sent again.
    const commands = new Map<number, AbortController>();
    const carryOut = async (command: OpenCommand): Promise<void> => {
      const { call } = command.params;
      const withdrawn = new AbortController();
      commands.set(call, withdrawn);
      const value = (await attempt('reach a session', () => listener.carryOut(command, withdrawn.signal))) ?? null;
      commands.delete(call);
      this.#tell(wire, 'host.answer', { call, value });
    };
    let silentBeats = 0;
    const heartbeat = setInterval(() => {
      if (++silentBeats > SILENT_BEATS) wire.close(new Error('it does not answer'));
      else wire.send({ id: ++this.#lastId, method: 'status' });
    }, HEARTBEAT_MS).unref();
    try {
      wire.send({ id: ++this.#lastId, method: 'hello', params: { cwd: process.cwd(), env: process.env } });
      // These go before the sessions attach, so that a call in the foreground gets its job's end as its reply
      // and not as a notice too.
      for (const { request } of this.#pending.values()) wire.send(request);
      this.#wire = wire;
      listener.connected();
      for (;;) {
        const message = await wire.receive<Answer | Command>();
        silentBeats = 0;
        if ('id' in message) this.#settle(message);
        else if (message.method === 'catalogue') listener.catalogue(message.params);
        else if (message.method === 'withdraw') commands.get(message.params.call)?.abort();
        else void carryOut(message);
      }
    } finally {
      clearInterval(heartbeat);
      this.#wire = undefined;
      wire.close();
      for (const command of commands.values()) command.abort();
    }
  }

  #settle({ id, result, error }: Answer): void {
    const pending = this.#pending.get(id);
    if (error) pending?.reject(new Error(error.message));
    else pending?.resolve(result);
  }

  #tell<Method extends keyof Methods>(wire: Wire | undefined, method: Method, params: Methods[Method]['params']): void {
    wire?.send({ id: ++this.#lastId, method, params });
  }

  /** A model or a person is waiting for these. The other requests wait for as long as it takes. */
  #failCalls(problem: unknown): void {
    const down = `Laneway's daemon is down: ${messageOf(problem)}. Jobs that it has stored are safe.`;
    const advice = 'Tell the user, and check the jobs before you delegate again.';
    for (const { request, reject } of this.#pending.values()) {
      if (request.method === 'host.tool') reject(new Error(`${down} ${advice}`));
      else if (request.from && 'page' in request.from && request.method !== 'page.watch') reject(new Error(down));
    }
  }
}
