// The host half of the plugin. It forwards tool calls to the daemon and carries out the daemon's commands.

import { setTimeout as sleep } from 'node:timers/promises';

import { Daemon } from './daemon.ts';
import { Dsh, type Context } from './dsh.ts';
import { attempt, report } from './log.ts';
import { Sessions } from './sessions.ts';

export { inject } from './dsh.ts';
export const name = 'laneway';

/** The longest that DSH's boot waits for the catalogue. One that comes later is attached then. */
const BOOT_MS = 5000;

export async function apply(context: Context): Promise<void> {
  await attempt('start', async () => {
    const dsh = new Dsh(context);
    const daemon = new Daemon();
    const sessions = new Sessions(daemon);
    const loaded = Promise.withResolvers<void>();
    dsh.onUnload(() => {
      sessions.close();
      daemon.close();
    });
    dsh.watch(sessions);
    void daemon.run({
      connected: () => void attempt('load the tools', () => sessions.resume()).then(loaded.resolve),
      unreachable(problem) {
        report('reach the daemon', problem);
        loaded.resolve();
      },
      catalogue: (catalogue) => sessions.offer(catalogue),
      deliver: (notice) => sessions.deliver(notice),
      ask: (question, withdrawn) => sessions.ask(question, withdrawn),
    });
    // A headless run makes its first model request right after the boot, and needs the tools by then.
    await Promise.race([loaded.promise, sleep(BOOT_MS, undefined, { ref: false })]);
  });
}
