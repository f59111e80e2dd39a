// Keeps each live session equipped as the catalogue and its briefing say, and hands it what the daemon sends.
//
// DSH disposes a subagent whenever it settles, so nothing could reach it later. One that is not a child of
// Laneway's therefore acts in the name of its root session, and only roots are attached to the daemon.

import { randomUUID } from 'node:crypto';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';

import type { Daemon, Notice, Question } from './daemon.ts';
import type { Watcher } from './dsh/hooks.ts';
import { field, receipt, type Session } from './dsh/session.ts';
import { JobList } from './job-list.ts';
import { attempt } from './log.ts';
import type { Approval, Authority, Caller, SessionSetup, Catalogue, SessionRole, Tool } from './protocol.ts';

/** How long a question card stays up. Its job is still held after that. */
const QUESTION_MS = 10 * 60_000;
/** How long a step or an approval waits for a daemon that is away. */
const DECISION_MS = 5000;

interface Entry {
  session: Session;
  /** Whether the daemon last said that the config's scope includes the session. */
  isInScope: boolean;
  /** The lineage that this answer was about. */
  answered: Caller[] | undefined;
  /** The open question, which settles once its answer has been acted on. */
  scopeCheck: Promise<unknown> | undefined;
  /** The last that the daemon has said about the session's role. */
  briefing: SessionSetup | undefined;
  /** What takes the session's tools and prompt away again. There are some while it is in scope. */
  disposers: (() => void)[];
  /** For each notice that a reply covers, whether that reply has got to disk. */
  covered: Map<string, Promise<boolean | undefined>>;
  /** Set while the session is a root in scope. */
  jobs: JobList | undefined;
}

export class Sessions implements Watcher {
  readonly #daemon: Daemon;
  readonly #entries = new Map<string, Entry>();
  /** Until the catalogue is known, any session may be an excluded one. */
  #catalogue: Catalogue | undefined;

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** Tells a new connection of the attached sessions, and loads the catalogue. */
  async resume(): Promise<void> {
    for (const entry of this.#entries.values()) this.#attach(entry);
    this.offer(await this.#daemon.request('host.catalogue', {}));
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
    const unknown = { isInScope: false, answered: undefined, scopeCheck: undefined, briefing: undefined, jobs: undefined };
    const entry: Entry = { session, disposers: [], covered: new Map(), ...unknown };
    this.#entries.set(session.id, entry);
    this.#checkScope(entry);
  }

  disposed(id: string): void {
    const entry = this.#entries.get(id);
    this.#entries.delete(id);
    if (entry) this.#equip(entry, undefined);
  }

  reconsider(): void {
    for (const entry of this.#entries.values()) {
      void attempt('attach the tools', () => this.#update(entry));
      this.#checkScope(entry);
    }
  }

  async prepare(id: string): Promise<boolean> {
    const entry = this.#entries.get(id);
    if (!entry || (entry.briefing && !this.#daemon.isConnected())) return false;
    const wasInScope = entry.isInScope;
    await this.#awaitScope(entry);
    if (!this.#toolsOf(entry)) return wasInScope !== entry.isInScope;
    const signal = AbortSignal.timeout(DECISION_MS);
    const briefing = await this.#daemon.request('briefing', {}, { from: { session: entry.session.caller() }, signal });
    if (isDeepStrictEqual(briefing, entry.briefing) || this.#entries.get(id) !== entry) return false;
    entry.briefing = briefing;
    this.#update(entry);
    return true;
  }

  refusesQuestions(id: string): string | undefined {
    return this.#entries.get(id)?.briefing?.refuseQuestions ?? undefined;
  }

  async approval(id: string, needs: Authority, what: string): Promise<Approval> {
    const session = this.#inRole(id, 'parent', 'child');
    if (!session) return 'pass';
    const envelope = { from: { session: session.caller() }, requestId: randomUUID() };
    return this.#daemon.request('approval', { needs, what }, { ...envelope, signal: AbortSignal.timeout(DECISION_MS) });
  }

  async compacted(id: string): Promise<void> {
    if (!this.attached(id)) return;
    const text = await this.#daemon.request('rebrief', { session: id });
    if (text) this.attached(id)?.tell('inject', 'Open jobs', text);
  }

  async turnEnded(id: string, reason: string): Promise<void> {
    const session = this.attached(id);
    // A turn that was cut short may have taken notices from the queue.
    if (reason !== 'completed') await session?.requeueNotices('inject');
    if (!session || !this.#inRole(id, 'parent')) return;
    const ending = { reason, hasOpenTodos: session.openTodos().length > 0 };
    const text = await this.#daemon.request('nudge', ending, { from: { session: session.caller() } });
    if (text && !session.isRunning()) this.attached(id)?.tell('steer', 'Keep going', `[laneway] ${text}`);
  }

  /** Gives whether the session has the notice for good. */
  async deliver({ session, id, summary, text }: Notice): Promise<boolean> {
    // A reply that covers the notice has come before it, and its call must get to say so.
    await setImmediate();
    const covered = this.#entries.get(session)?.covered;
    const isKept = await covered?.get(id);
    const owner = this.attached(session);
    if (!isKept) await owner?.notify(id, summary, text);
    covered?.delete(id);
    return owner !== undefined;
  }

  idle(id: string): Promise<boolean> | undefined {
    return this.attached(id)?.idle();
  }

  /** Gives the person's yes or no, or null for neither. */
  async ask({ session, header, question, yes, no }: Question, withdrawn: AbortSignal): Promise<boolean | null> {
    const signal = AbortSignal.any([withdrawn, AbortSignal.timeout(QUESTION_MS)]);
    const choice = await this.attached(session)?.ask(header, question, [yes, no], signal);
    return choice === yes || choice === no ? choice === yes : null;
  }

  /** A session, if it is a root in scope. */
  attached(id: string): Session | undefined {
    const entry = this.#entries.get(id);
    return entry?.jobs && entry.session;
  }

  #inRole(id: string, ...roles: SessionRole[]): Session | undefined {
    const entry = this.#entries.get(id);
    return entry?.briefing && roles.includes(entry.briefing.role) ? entry.session : undefined;
  }

  /** Asks the daemon whether the scope includes a session and all that it is a child of, and equips it to match. */
  #checkScope(entry: Entry): void {
    if (!this.#catalogue) return;
    const sessions = entry.session.lineage();
    // A session whose preset has changed may be an excluded one now, and an absent daemon cannot say.
    if (!this.#daemon.isConnected() && !isDeepStrictEqual(sessions, entry.answered)) this.#setInScope(entry, false);
    const check: Promise<unknown> = attempt('check the scope', async () => {
      const isInScope = await this.#daemon.request('isInScope', { sessions });
      if (entry.scopeCheck !== check || this.#entries.get(entry.session.id) !== entry) return;
      entry.answered = sessions;
      this.#setInScope(entry, isInScope);
    }).finally(() => {
      if (entry.scopeCheck === check) entry.scopeCheck = undefined;
    });
    entry.scopeCheck = check;
  }

  /** Waits for the answer to the newest question about a session's scope, and asks again if the last one failed. */
  async #awaitScope(entry: Entry): Promise<void> {
    if (!entry.answered && !entry.scopeCheck) this.#checkScope(entry);
    const settled = async (): Promise<void> => entry.scopeCheck?.then(settled);
    if (!entry.scopeCheck || !this.#daemon.isConnected()) return;
    await Promise.race([settled(), setTimeout(DECISION_MS, undefined, { ref: false })]);
  }

  #setInScope(entry: Entry, isInScope: boolean): void {
    if (isInScope === entry.isInScope) return;
    entry.isInScope = isInScope;
    void attempt('attach the tools', () => this.#update(entry));
  }

  /** A session's tools. One outside the scope has none. */
  #toolsOf({ session, briefing, isInScope }: Entry): Tool[] | undefined {
    const catalogue = this.#catalogue;
    if (!catalogue || !isInScope) return undefined;
    const role = briefing?.role ?? (session.isChild() ? 'child' : 'outside');
    return catalogue.tools.filter(({ roles }) => roles.includes(role));
  }

  #update(entry: Entry): void {
    this.#equip(entry, this.#toolsOf(entry));
  }

  #equip(entry: Entry, tools: Tool[] | undefined): void {
    const { session } = entry;
    for (const dispose of entry.disposers.splice(0)) dispose();
    if (!tools) entry.briefing = undefined;
    if (entry.briefing) entry.disposers.push(...session.brief(entry.briefing));
    for (const tool of tools ?? []) {
      const run = (args: unknown, signal: AbortSignal): Promise<string> => this.#call(session, tool, args, signal);
      // A name that another plugin has taken costs only that tool.
      void attempt(`register ${tool.name}`, () => entry.disposers.push(session.register(tool, run)));
    }
    if (tools && !entry.jobs && session.rootId() === session.id) {
      entry.jobs = new JobList(this.#daemon, session);
      this.#attach(entry);
      void attempt('queue the unread notices', () => session.requeueNotices('steer'));
    } else if (!tools && entry.jobs) {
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

  async #call(session: Session, { name }: Tool, args: unknown, signal: AbortSignal): Promise<string> {
    const caller = session.caller();
    const owner = this.#entries.get(caller.session);
    const messages = session.lastMessages(Number(field(args, 'transcript_messages')));
    const call = { name, args: args ?? null, messages, todos: session.openTodos() };
    // A provider's own call ids can repeat, and a repeated id would be answered with the earlier job.
    const options = { from: { session: caller }, requestId: randomUUID(), signal };
    try {
      const { text, job, covers } = await this.#daemon.request('host.tool', call, options);
      if (job) owner?.jobs?.add([job]);
      if (covers === null) return text;
      const isKept = attempt('save a reply', () => session.keeps(covers));
      owner?.covered.set(covers, isKept);
      return text + receipt(covers);
    } catch (error) {
      // The call may have left a job behind.
      if (owner) this.#attach(owner);
      throw error;
    }
  }
}
