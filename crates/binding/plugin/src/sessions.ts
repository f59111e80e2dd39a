// Keeps each live session attached or not, as the catalogue says, and hands it what the daemon sends.
//
// DSH disposes a child session whenever it settles, so nothing could reach it later. The jobs that a child
// starts therefore belong to its root session, and only roots are known to the daemon.

import { randomUUID } from 'node:crypto';

import type { Daemon, Notice, Question } from './daemon.ts';
import type { Session, Watcher } from './dsh.ts';
import { JobList } from './job-list.ts';
import { attempt } from './log.ts';
import type { Catalogue, Tool } from './protocol.ts';
import { isInScope } from './scope.ts';

/** How long a question card stays up. Its job is still held after that. */
const QUESTION_MS = 10 * 60_000;

interface Entry {
  session: Session;
  /** What is registered, and the means to take it away again. */
  tools: Tool[];
  disposers: (() => void)[];
  /** Set while it is a root in scope. */
  jobs: JobList | undefined;
}

export class Sessions implements Watcher {
  readonly #daemon: Daemon;
  readonly #entries = new Map<string, Entry>();
  /** Until it is known, any session may be an excluded one. */
  #catalogue: Catalogue | undefined;

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** Tells a new connection of the attached sessions, and loads the catalogue. */
  async resume(): Promise<void> {
    for (const entry of this.#entries.values()) this.#attach(entry);
    this.offer(await this.#daemon.request('host.catalogue', undefined));
  }

  offer(catalogue: Catalogue): void {
    this.#catalogue = catalogue;
    this.reconsider();
  }

  close(): void {
    this.#catalogue = undefined;
    this.reconsider();
  }

  created(session: Session): void {
    const entry: Entry = { session, tools: [], disposers: [], jobs: undefined };
    this.#entries.set(session.id, entry);
    this.#update(entry);
  }

  disposed(id: string): void {
    const entry = this.#entries.get(id);
    this.#entries.delete(id);
    if (entry) this.#equip(entry, []);
  }

  reconsider(): void {
    for (const entry of this.#entries.values()) void attempt('attach the tools', () => this.#update(entry));
  }

  async compacted(id: string): Promise<void> {
    if (!this.#attached(id)) return;
    const text = await this.#daemon.request('host.rebrief', { session: id });
    if (text) this.#attached(id)?.remind('Open jobs', text);
  }

  async interrupted(id: string): Promise<void> {
    await this.#attached(id)?.requeueNotices('inject');
  }

  async deliver({ session, id, summary, text }: Notice): Promise<boolean> {
    return (await this.#attached(session)?.notify(id, summary, text)) ?? false;
  }

  async ask({ session, header, question, yes, no }: Question, withdrawn: AbortSignal): Promise<boolean | null> {
    const signal = AbortSignal.any([withdrawn, AbortSignal.timeout(QUESTION_MS)]);
    const choice = await this.#attached(session)?.ask(header, question, [yes, no], signal);
    return choice === yes || choice === no ? choice === yes : null;
  }

  #attached(id: string): Session | undefined {
    const entry = this.#entries.get(id);
    return entry?.jobs && entry.session;
  }

  #update(entry: Entry): void {
    const catalogue = this.#catalogue;
    const isIncluded = catalogue && entry.session.lineage().every((place) => isInScope(catalogue.scope, place));
    this.#equip(entry, isIncluded ? catalogue.tools : []);
  }

  #equip(entry: Entry, tools: Tool[]): void {
    if (entry.tools === tools) return;
    const { session } = entry;
    for (const dispose of entry.disposers.splice(0)) dispose();
    entry.tools = tools;
    for (const tool of tools) {
      const run = (args: unknown, signal: AbortSignal): Promise<string> => this.#call(session, tool, args, signal);
      // A name that another plugin has taken costs only that tool.
      void attempt(`register ${tool.name}`, () => entry.disposers.push(session.register(tool, run)));
    }
    if (tools.length > 0 && !entry.jobs && session.rootId() === session.id) {
      entry.jobs = new JobList(this.#daemon, session);
      this.#attach(entry);
      void attempt('queue the unread notices', () => session.requeueNotices('steer'));
    } else if (tools.length === 0 && entry.jobs) {
      entry.jobs.close();
      entry.jobs = undefined;
      void attempt('detach a session', () => this.#daemon.request('host.detach', { session: session.id }));
    }
  }

  /** Has a session's notices sent here and lists its open jobs. Doing so again changes nothing else. */
  #attach({ session, jobs }: Entry): void {
    if (!jobs) return;
    void attempt('attach a session', async () => {
      jobs.add(await this.#daemon.request('host.attach', { session: session.id }));
    });
  }

  async #call(caller: Session, { name }: Tool, args: unknown, signal: AbortSignal): Promise<string> {
    const session = caller.rootId();
    const owner = this.#entries.get(session);
    // A provider's own call ids can repeat, and a repeated id would be answered with the earlier job.
    const call = { name, args: args ?? null, requestId: randomUUID(), session, ...caller.confinement() };
    try {
      const { text, job } = await this.#daemon.request('host.tool', call, signal);
      if (job) owner?.jobs?.add([job]);
      return text;
    } catch (error) {
      // The call may have left a job behind.
      if (owner) this.#attach(owner);
      throw error;
    }
  }
}
