// The page's side of the routes. All views share one stream, since a browser gives a site only six connections.

import type { JobId, Methods, LadderContext, ProductId, ProductModel, ViewUpdate, View } from '../protocol.ts';
import { PREFIX, type Outcome, type Provider, type Push, type Watch } from '../web/wire.ts';
import { Signal } from './signal.ts';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

class Link {
  /** Why no updates come, while none do. */
  readonly outage = new Signal<string | null>(null);
  readonly #watches = new Map<number, Watch & { receive(update: ViewUpdate): void }>();
  #lastId = 0;
  #stream = new AbortController();
  #timer: number | undefined;

  /** Lets go of the stream while the tab is hidden, until the returned function is called. */
  start(): () => void {
    const reopen = (): void => this.#reopen();
    document.addEventListener('visibilitychange', reopen);
    return () => document.removeEventListener('visibilitychange', reopen);
  }

  /** Hands `receive` the view and then each change to it, until the returned function is called. */
  watch(view: View, receive: (update: ViewUpdate) => void): () => void {
    const id = ++this.#lastId;
    this.#watches.set(id, { id, view, seen: null, receive });
    this.#reopen();
    return () => void (this.#watches.delete(id) && this.#reopen());
  }

  /** The stamps go along, so the new stream brings only what has changed. One render makes one request. */
  #reopen(pause = 0): void {
    this.#stream.abort();
    clearTimeout(this.#timer);
    if (document.hidden || this.#watches.size === 0) return;
    const { signal } = (this.#stream = new AbortController());
    const follow = async (): Promise<void> => {
      try {
        for await (const push of pushes([...this.#watches.values()], signal)) {
          pause = 0;
          this.#receive(push);
        }
      } catch (problem) {
        if (!signal.aborted) this.outage.set(messageOf(problem));
      }
      if (!signal.aborted) this.#reopen(Math.min(pause * 2 || FIRST_PAUSE_MS, LONGEST_PAUSE_MS));
    };
    this.#timer = setTimeout(follow, pause);
  }

  #receive(push: Push): void {
    if ('outage' in push) return this.outage.set(push.outage);
    const watch = this.#watches.get(push.id);
    if (!watch) return;
    watch.seen = push.update.stamp;
    watch.receive(push.update);
  }
}

export const link = new Link();

/** Does something as the person. It rejects with the daemon's reason. */
export function act<Method extends keyof Methods>(
  method: Method,
  params: Methods[Method]['params'],
  place?: LadderContext,
): Promise<Methods[Method]['result']> {
  return valueOf(send('act', { method, params, place }));
}

/** A product's models. It rejects if the product gives none. */
export async function modelsOf(product: ProductId): Promise<ProductModel[]> {
  const [list] = await act('models', { product, fresh: false });
  if (list?.error) throw new Error(list.error);
  return list?.models ?? [];
}

export function providers(): Promise<Provider[]> {
  return valueOf(send('providers'));
}

export function artifactUrl(job: JobId, path: string): string {
  return `${PREFIX}/artifact?${new URLSearchParams({ job, path })}`;
}

export function messageOf(problem: unknown): string {
  return problem instanceof Error ? problem.message : String(problem);
}

async function send(route: string, body?: unknown, signal: AbortSignal | null = null): Promise<Response> {
  const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body), signal };
  const response = await fetch(`${PREFIX}/${route}`, body === undefined ? {} : post);
  if (!response.ok) throw new Error((await response.text()) || response.statusText);
  return response;
}

async function valueOf<T>(response: Promise<Response>): Promise<T> {
  const outcome: Outcome<T> = await (await response).json();
  if ('error' in outcome) throw new Error(outcome.error);
  return outcome.value;
}

async function* pushes(watches: Watch[], signal: AbortSignal): AsyncGenerator<Push> {
  const reader = (await send('watch', watches, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let chunk = await reader?.read(); chunk?.done === false; chunk = await reader?.read()) {
    const lines = chunk.value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      // The next stream has been opened with the stamps as they are now.
      signal.throwIfAborted();
      yield JSON.parse(line);
    }
  }
}
