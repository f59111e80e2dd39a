// The plugin's own log. DSH exits on an unhandled rejection, so all work that nobody awaits ends here.

import { appendFileSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const LOG_BYTES = 256 * 1024;

let lastLine = '';

/** Does `work`, at once as far as it is synchronous. A failure is logged, and gives undefined. */
export async function attempt<T>(purpose: string, work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Error && error.name === 'AbortError')) report(purpose, error);
    return undefined;
  }
}

/** Writes a problem to stderr and to the log, unless it is the same as the last. */
export function report(purpose: string, problem: unknown): void {
  const line = `cannot ${purpose}: ${messageOf(problem)}`;
  if (line === lastLine) return;
  lastLine = line;
  console.error(`laneway: ${line}`);
  try {
    // The binary, which knows the home, may be the very thing that is missing.
    const home = process.env.LANEWAY_HOME || join(process.env.DSH_HOME || join(homedir(), '.dsh'), 'laneway');
    const log = join(home.replace(/^~(?=$|[/\\])/, homedir), 'plugin.log');
    mkdirSync(join(log, '..'), { recursive: true, mode: 0o700 });
    appendFileSync(log, `${new Date().toISOString()} ${line}\n`);
    if (statSync(log).size > LOG_BYTES) renameSync(log, `${log}.old`);
  } catch {
    // The line is on stderr.
  }
}

export function messageOf(problem: unknown): string {
  return problem instanceof Error ? problem.message : String(problem);
}
