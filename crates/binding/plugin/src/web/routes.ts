// The page's way to the daemon. The routes forward, and the daemon checks what they carry.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';

import type { Daemon } from '../daemon.ts';
import type { WebHost } from '../dsh/web.ts';
import { messageOf } from '../log.ts';
import { refusal } from './guard.ts';
import { fileName, imageType, PREFIX, type Action, type Outcome, type Push, type Watch } from './wire.ts';

const BODY_BYTES = 16 << 20;
const WATCHES = 500;
/** Whatever a worker has made, it neither runs nor loads anything, even in a tab of its own. */
const HEADERS = new Map([
  ['cache-control', 'no-store'],
  ['content-security-policy', "sandbox; default-src 'none'; style-src 'unsafe-inline'"],
  ['cross-origin-resource-policy', 'same-origin'],
  ['x-content-type-options', 'nosniff'],
]);

export class Routes {
  readonly #daemon: Daemon;
  readonly #streams = new Set<ServerResponse>();
  #outage: string | null = null;

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** Answers a request of the page. It never rejects. */
  async handle(request: IncomingMessage, response: ServerResponse, host: WebHost): Promise<void> {
    response.setHeaders(HEADERS);
    try {
      const status = refusal(request, host);
      if (status) return refuse(response, status, "Laneway answers only DSH's own page, which sends JSON.");
      const { pathname, searchParams } = new URL(request.url ?? '', 'http://localhost');
      switch (`${request.method} ${pathname.slice(PREFIX.length)}`) {
        case 'POST /watch':
          return this.#stream(await readJson(request), response);
        case 'POST /act':
          return await answer(response, this.#act((await readJson(request)) as Action));
        case 'GET /providers':
          return await answer(response, host.providers());
        case 'GET /artifact':
          return await this.#artifact(searchParams.get('job') ?? '', searchParams.get('path') ?? '', response);
        default:
          return refuse(response, 404, 'Laneway has no such route.');
      }
    } catch (problem) {
      refuse(response, 400, messageOf(problem));
    }
  }

  /** Tells the open pages why the daemon is away, or with null that it is back. */
  announce(outage: string | null): void {
    if (outage !== this.#outage) for (const stream of this.#streams) push(stream, { outage });
    this.#outage = outage;
  }

  /** Ends the streams. Their pages ask again, and reach the plugin's next load. */
  close(): void {
    for (const stream of this.#streams) stream.end();
  }

  /** Whatever else the browser has sent, the request is made as a page's. The daemon decides what a page may do. */
  #act({ method, params, place }: Action): Promise<unknown> {
    return this.#daemon.request(method, params, { from: { page: place ?? null }, requestId: randomUUID() });
  }

  #stream(watches: unknown, response: ServerResponse): void {
    if (!Array.isArray(watches) || watches.length > WATCHES || !watches.every((watch) => watch?.view)) {
      throw new Error(`send a list of at most ${WATCHES} watches`);
    }
    if (response.closed) return;
    const closed = new AbortController();
    this.#streams.add(response.writeHead(200, { 'content-type': 'application/x-ndjson' }));
    response.once('close', () => {
      this.#streams.delete(response);
      closed.abort();
    });
    push(response, { outage: this.#outage });
    for (const watch of watches) void this.#follow(watch, response.setMaxListeners(0), closed.signal);
  }

  /** A request that waits is sent again to the next daemon, so a restart loses no change. */
  async #follow({ id, view, seen }: Watch, stream: ServerResponse, signal: AbortSignal): Promise<void> {
    try {
      for (;;) {
        const update = await this.#daemon.request('page.watch', { view, seen }, { from: { page: null }, signal });
        seen = update.stamp;
        push(stream, { id, update });
        if (stream.writableNeedDrain) await once(stream, 'drain', { signal });
      }
    } catch (problem) {
      push(stream, { id, update: { stamp: '', value: null, error: messageOf(problem) } });
    }
  }

  async #artifact(job: string, path: string, response: ServerResponse): Promise<void> {
    const bytes = Buffer.from(String(await this.#act({ method: 'artifact', params: { job, path } })), 'base64');
    const type = imageType(path) ?? (bytes.subarray(0, 8192).includes(0) ? undefined : 'text/plain; charset=utf-8');
    const name = encodeURIComponent(fileName(path)).replaceAll(/['()*]/g, '_');
    const disposition = `${type ? 'inline' : 'attachment'}; filename*=UTF-8''${name}`;
    response.writeHead(200, { 'content-type': type ?? 'application/octet-stream', 'content-disposition': disposition });
    response.end(bytes);
  }
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > BODY_BYTES) throw new Error(`the request is over the limit of ${BODY_BYTES >> 20} MiB`);
    chunks.push(chunk);
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

/** The daemon's refusal is an answer like any other. */
async function answer(response: ServerResponse, work: Promise<unknown>): Promise<void> {
  const outcome: Outcome<unknown> = await work.then(
    (value) => ({ value: value ?? null }),
    (problem) => ({ error: messageOf(problem) }),
  );
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(outcome));
}

function refuse(response: ServerResponse, status: number, reason: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' }).end(reason);
}

function push(stream: ServerResponse, line: Push): void {
  if (!stream.closed && !stream.writableEnded) stream.write(`${JSON.stringify(line)}\n`);
}
