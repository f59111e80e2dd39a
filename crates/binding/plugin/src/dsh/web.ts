// DSH's web server, which only its web profile has.

import type { IncomingMessage, ServerResponse } from 'node:http';

import { attempt } from '../log.ts';
import { PREFIX, type Provider } from '../web/wire.ts';
import type { Context } from './shapes.ts';

/** What the routes need of DSH. */
export interface WebHost {
  /** The hosts besides loopback that DSH is served under, each with or without a port. */
  trustedHosts: readonly string[];
  /** The status with which DSH's own check refuses a request. It has one from 0.1.2 on. */
  rejection(request: IncomingMessage): number | undefined;
  providers(): Promise<Provider[]>;
}

interface WebContext {
  webServer: {
    register(route: {
      kind: 'prefix';
      path: string;
      handler(request: IncomingMessage, response: ServerResponse): Promise<void>;
    }): () => void;
  };
  connection: { trustedHosts?: string[]; requestRejection?(request: IncomingMessage): number | undefined };
  llm: { listProviders(): { id: string; name: string }[]; listModels(provider: string): Promise<{ id: string }[]> };
  effect(start: () => () => void): void;
}

interface Injector {
  inject(services: (keyof WebContext)[], start: (context: WebContext) => void): void;
}

type Handler = (request: IncomingMessage, response: ServerResponse, host: WebHost) => Promise<void>;

/** Hands every request under the prefix to `handle`, for as long as DSH has a web server. */
export function serve(context: Context, handle: Handler): void {
  (context as Context & Injector).inject(['webServer', 'connection', 'llm'], (web) => {
    const { connection, llm } = web;
    const describe = async ({ id, name }: { id: string; name: string }): Promise<Provider> => {
      const models = await attempt(`list the models of ${id}`, () => llm.listModels(id));
      return { id, name, models: models?.map((model) => model.id) ?? [] };
    };
    const host: WebHost = {
      trustedHosts: connection.trustedHosts ?? [],
      rejection: (request) => connection.requestRejection?.(request),
      providers: () => Promise.all(llm.listProviders().map(describe)),
    };
    const handler = (request: IncomingMessage, response: ServerResponse): Promise<void> =>
      handle(request, response, host);
    void attempt('serve the page', () =>
      web.effect(() => web.webServer.register({ kind: 'prefix', path: PREFIX, handler })),
    );
  });
}
