// Mirrors a session's open jobs in DSH's own job list. An entry is only a view: no job depends on having one.

import type { Daemon } from './daemon.ts';
import type { Session } from './dsh/session.ts';
import { attempt } from './log.ts';
import type { JobListEntry } from './protocol.ts';

/** DSH allows a session ten running entries, and its own background commands need some of them. */
const ENTRIES = 8;

export class JobList {
  readonly #daemon: Daemon;
  readonly #session: Session;
  readonly #closing = new AbortController();
  readonly #listed = new Set<string>();
  readonly #unlisted = new Map<string, JobListEntry>();

  constructor(daemon: Daemon, session: Session) {
    this.#daemon = daemon;
    this.#session = session;
  }

  /** Lists the jobs that are new, now or when there is room. */
  add(jobs: JobListEntry[]): void {
    for (const job of jobs) if (!this.#listed.has(job.id)) this.#unlisted.set(job.id, job);
    for (const job of this.#unlisted.values()) {
      if (this.#closing.signal.aborted || this.#listed.size >= ENTRIES || !this.#list(job)) return;
    }
  }

  /** Ends the entries. Their jobs go on. */
  close(): void {
    this.#closing.abort();
  }

  #list({ id: job, label }: JobListEntry): boolean {
    const cancel = (): void => void attempt(`cancel ${job}`, () => this.#daemon.request('cancel', { job }));
    const finish = this.#session.listJob(label, cancel);
    if (!finish) return false;
    this.#unlisted.delete(job);
    this.#listed.add(job);
    void attempt(`follow ${job}`, async () => {
      const ended = this.#daemon.request('host.ended', { job }, { signal: this.#closing.signal });
      finish(await ended.catch(() => undefined));
      this.#listed.delete(job);
      // DSH frees the entry's place once it has seen the promise settle.
      await Promise.resolve();
      this.add([]);
    });
    return true;
  }
}
