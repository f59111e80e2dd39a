// The host half of the plugin. It forwards tool calls to the daemon and carries out the daemon's commands.
// The browser half is in page/, and reaches the daemon through the routes in web/.

import { setTimeout as sleep } from 'node:timers/promises';

import { Daemon, type OpenCommand } from './daemon.ts';
import { watch } from './dsh/hooks.ts';
import type { Context } from './dsh/shapes.ts';
import { Subagents } from './dsh/subagents.ts';
import { offerImport } from './dsh/switching.ts';
import { checkHost } from './dsh/versions.ts';
import { serve } from './dsh/web.ts';
import { attempt, messageOf, report } from './log.ts';
import { Sessions } from './sessions.ts';
import { Routes } from './web/routes.ts';

/** The services without which the plugin is not loaded. The others are looked up when they are needed. */
export const inject = ['agents', 'sessions', 'systemPrompt', 'tools'];
export const name = 'laneway';

/** The longest that DSH's boot waits for the catalogue. One that comes later is attached then. */
const BOOT_MS = 5000;

export async function apply(context: Context): Promise<void> {
  await attempt('start', async () => {
    checkHost(context);
    const daemon = new Daemon();
    const sessions = new Sessions(daemon);
    const subagents = new Subagents(context);
    const routes = new Routes(daemon);
    const loaded = Promise.withResolvers<void>();
    const unload = (): void => {
      sessions.close();
      routes.close();
      daemon.close();
    };
    context.effect(() => () => attempt('unload', unload));
    watch(context, sessions);
    offerImport(context, sessions);
    serve(context, (request, response, host) => routes.handle(request, response, host));
    void daemon.run({
      connected() {
        routes.announce(null);
        void attempt('load the tools', () => sessions.resume()).then(loaded.resolve);
      },
      unreachable(problem) {
        report('reach the daemon', problem);
        routes.announce(messageOf(problem));
        loaded.resolve();
      },
      catalogue: (catalogue) => sessions.offer(catalogue),
      carryOut: (command, withdrawn) => carryOut(sessions, subagents, command, withdrawn),
    });
    // A headless run makes its first model request right after the boot, and needs the tools by then.
    await Promise.race([loaded.promise, sleep(BOOT_MS, undefined, { ref: false })]);
  });
}

function carryOut(sessions: Sessions, subagents: Subagents, command: OpenCommand, withdrawn: AbortSignal): unknown {
  const { method, params } = command;
  switch (method) {
    case 'deliver':
      return sessions.deliver(params);
    case 'ask':
      return sessions.ask(params, withdrawn);
    case 'idle':
      return sessions.idle(params.session);
    case 'resolve':
      return subagents.resolve(params.model);
    case 'run':
      return subagents.run(params.subagent);
    case 'steer':
      return subagents.steer(params.session, params.id, params.text);
    case 'interrupt':
      return subagents.interrupt(params.session);
  }
}
