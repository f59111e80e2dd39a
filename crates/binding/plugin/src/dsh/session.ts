// One session of DSH: what it is, what it is given, and what it is told.

import { randomUUID } from 'node:crypto';

import { CHILD_PREFIX } from '../protocol.ts';
import type { Authority, SessionSetup, Caller, JobEnding, Tool } from '../protocol.ts';
import type { Agent, Block, Context, Message, Outcome, SessionEvent } from './shapes.ts';
import { eventsOf, sourceOf } from './versions.ts';

export const SANDBOX_MODES: Record<Authority, string> = {
  'read-only': 'read-only',
  workspace: 'workspace-write',
  full: 'danger-full-access',
};

const PLUGIN = 'laneway';
const NOTICE_PREFIX = 'laneway-notice-';
const SUMMARY_LENGTH = 120;
/** Our part of the system prompt comes after DSH's own. */
const PROMPT_ORDER = 150;
const OUTCOMES: Partial<Record<string, Outcome['status']>> = { completed: 'completed', canceled: 'killed' };
/** The reasons with which DSH cancels every entry of its job list when it lets go of their owner. */
const TEARDOWNS = new Set<string | undefined>(['owner disposed', 'jobs service disposed']);
const UNLISTED: Outcome = { status: 'killed', detail: 'no longer listed here; the job goes on' };

/** A session, for as long as its agent is live. */
export class Session {
  readonly id: string;
  readonly #context: Context;
  readonly #agent: Agent;

  constructor(context: Context, agent: Agent) {
    this.id = agent.id;
    this.#context = context;
    this.#agent = agent;
  }

  /** This session and those that it is a child of, root last, as the scope sees them. A fork has a parent too, but is no child. */
  lineage(): Caller[] {
    const { cwd, origin, parentSession } = this.#agent.session.header;
    const preset = this.#context.get('agentPresets')?.composedPreset(this.#agent.ctx);
    const parent = origin === 'subagent' && parentSession && this.#context.agents.get(parentSession);
    const own = { session: this.id, workspace: cwd ?? '', preset: preset ?? null, hasParent: Boolean(parent) };
    return [{ ...own, authority: 'read-only' }, ...(parent ? new Session(this.#context, parent).lineage() : [])];
  }

  rootId(): string {
    return this.lineage().at(-1)?.session ?? this.id;
  }

  /** Whether the session is one of Laneway's children. */
  isChild(): boolean {
    return this.#agent.session.header.origin === 'subagent' && this.id.startsWith(CHILD_PREFIX);
  }

  /** The session as the daemon knows it, with what its tools may do now. What is not known counts as the least. */
  caller(): Caller {
    const { session } = this.#agent;
    const policy = this.#context.get('sandboxPolicy')?.resolve({ session });
    const lineage = this.lineage();
    return {
      session: this.isChild() ? this.id : this.rootId(),
      authority: authorityOf(policy?.mode) ?? 'read-only',
      workspace: policy?.workspaceRoot ?? session.header.cwd ?? process.cwd(),
      preset: lineage[0]?.preset ?? null,
      hasParent: lineage.length > 1,
    };
  }

  /** The last that the user and the model have said, oldest first. */
  lastMessages(count: number): string[] {
    if (!(count >= 1)) return [];
    const spoken = this.#agent.session.deriveMessages().filter(({ source }) => ['user', 'model'].includes(source.kind));
    const lines = spoken.flatMap(({ role, content }) => (textOf(content) ? [`${role}: ${textOf(content)}`] : []));
    return lines.slice(-count);
  }

  openTodos(): string[] {
    const todos = eventsOf(this.#agent.session).findLast((event) => event.type === 'todo/write')?.data.todos ?? [];
    return todos.filter(({ status }) => status !== 'completed').map(({ content }) => content);
  }

  /** Adds to this session's prompt, until the returned functions are called. */
  brief({ charter, digest }: SessionSetup): (() => void)[] {
    const prompt = this.#agent.ctx.systemPrompt;
    const add = (kind: 'section' | 'context', name: string, text: () => string): (() => void)[] => {
      // A variable's value is not read as a template.
      return [prompt.variable(name, text), prompt[kind]({ name, order: PROMPT_ORDER, text: `{{${name}}}` })];
    };
    const state = (): string => [digest, ...this.openTodos().map((todo) => `Open todo: ${todo}`)].join('\n');
    return [
      ...(charter === null ? [] : add('section', 'laneway_charter', () => charter)),
      ...(digest === null ? [] : add('context', 'laneway_ledger', state)),
    ];
  }

  /** Gives this session alone a tool. It outlives the plugin unless the returned function is called. */
  register(tool: Tool, run: (args: unknown, signal: AbortSignal) => Promise<string>): () => void {
    return this.#agent.ctx.tools.register({
      name: tool.name,
      parameters: tool.parameters,
      // The `code` preset puts descriptions in the system prompt, where `{{` starts a template.
      description: tool.description.replaceAll(/\{(?=\{)/g, '{ '),
      output: {
        schema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
        render: (_args, { text }) => [{ type: 'text', text }],
      },
      execute: async (args, { signal }) => ({ text: await run(args, signal) }),
    });
  }

  /** Queues a notice and wakes the agent, unless it has had it or its receipt. Ends once that is on disk. */
  async notify(id: string, summary: string, text: string): Promise<void> {
    const notice = this.#message(NOTICE_PREFIX + id, summary, text);
    const isKnown = this.#notices().queued.has(notice.id) || this.#events().some((event) => hasReceipt(event, id));
    if (!isKnown) this.#agent.steer(notice);
    await this.#context.sessions.flush(this.#agent.session);
  }

  /** Follows a reply that is on its way to the log. Gives whether it got to disk with the receipt of a notice. */
  async keeps(id: string): Promise<boolean> {
    const { session } = this.#agent;
    const isKept = await new Promise<boolean>((resolve) => {
      const stop = this.#context.on('session/event', (log, event) => {
        if (log !== session || !(event.type === 'step/end' || hasReceipt(event, id))) return;
        stop();
        resolve(event.type !== 'step/end');
      });
    });
    await this.#context.sessions.flush(session);
    return isKept;
  }

  isRunning(): boolean {
    return this.#agent.status === 'running';
  }

  /** Waits for the end of any turn. Gives whether the session is still live then. */
  async idle(): Promise<boolean> {
    do await this.#agent.whenIdle();
    while (this.isRunning());
    return this.#context.agents.get(this.id) === this.#agent;
  }

  /**
   * Queues again the notices that the model has never been shown. DSH empties the queue when it shuts down,
   * and wakes nobody for what a crash has left there. Only `steer` wakes the agent.
   */
  async requeueNotices(how: 'steer' | 'inject'): Promise<void> {
    // A running turn may hold a notice that is in neither the queue nor the history.
    if (await this.idle()) this.requeueNow(how);
  }

  /** Does what `requeueNotices` does, for an agent that is known to be idle. */
  requeueNow(how: 'steer' | 'inject'): void {
    const agent = this.#agent;
    const { queued, shown } = this.#notices();
    const unread = [...queued.values()].filter(({ id }) => !shown.has(id));
    for (const { id } of unread) agent.inbox.remove(id);
    for (const notice of unread) agent[how](notice);
  }

  /** Adds a message to the next step. Only `steer` wakes the agent. */
  tell(how: 'steer' | 'inject', summary: string, text: string): void {
    this.#agent[how](this.#message(randomUUID(), summary, text));
  }

  /** Shows a question card. Gives the label that the person picked, if they picked one and added nothing. */
  async ask(header: string, question: string, labels: string[], signal: AbortSignal): Promise<string | undefined> {
    const questions = [{ id: PLUGIN, header, question, options: labels.map((label) => ({ label })) }];
    // It throws in a headless run, and when the card is skipped or withdrawn.
    const asked = this.#context.get('userQuestions')?.ask({ agent: this.#agent, signal, questions });
    const answer = (await asked?.catch(() => undefined))?.answers[0];
    return answer?.selected.length === 1 && !answer.custom ? answer.selected[0] : undefined;
  }

  /** Adds an entry to the job list, if it is there and has room. Gives the function that ends the entry. */
  listJob(label: string, cancel: () => void): ((ending: JobEnding | undefined) => void) | undefined {
    const [jobs, owner] = [this.#context.get('jobs'), this.#agent];
    const { promise: done, resolve } = Promise.withResolvers<Outcome>();
    const hooks = { done, cancel: (reason?: string) => (TEARDOWNS.has(reason) ? resolve(UNLISTED) : cancel()) };
    try {
      const entry = jobs?.start({ kind: PLUGIN, label, owner, run: () => hooks });
      if (!jobs || !entry) return undefined;
      return (ending) => {
        // DSH sends no notice of its own for an entry that someone is waiting for.
        jobs.wait(entry, 1000, owner).catch(() => {});
        resolve(ending ? { status: OUTCOMES[ending.status] ?? 'failed', output: ending.text } : UNLISTED);
      };
    } catch {
      return undefined;
    }
  }

  /** The session's log, which compaction does not shorten. What a fork began with is not its own. */
  #events(): SessionEvent[] {
    const { session } = this.#agent;
    return eventsOf(session).slice(session.header.seedLength);
  }

  #message(id: string, summary: string, text: string): Message {
    const notice = { form: 'notice', summary: summary.slice(0, SUMMARY_LENGTH) };
    const source = { ...sourceOf(this.#agent.session, PLUGIN), ...notice };
    return { id, role: 'user', content: [{ type: 'text', text }], source };
  }

  #notices(): { queued: Map<string, Message>; shown: Set<string> } {
    const [queued, shown] = [new Map<string, Message>(), new Set<string>()];
    for (const { type, data } of this.#events()) {
      if (type === 'user/message') shown.add(data.id);
      if (type !== 'agent/inbox/spliced') continue;
      for (const notice of data.inserted) if (notice.id.startsWith(NOTICE_PREFIX)) queued.set(notice.id, notice);
    }
    return { queued, shown };
  }
}

/** The end of a reply that covers a notice. It is in the text, since DSH logs no more of a call that a script makes. */
export function receipt(id: string): string {
  return `\n\n(receipt ${id})`;
}

function hasReceipt({ type, data }: SessionEvent, id: string): boolean {
  if (type !== 'tool/result' && type !== 'tool/code-dispatch') return false;
  return textOf(type === 'tool/result' ? data.message.content : data.content).includes(receipt(id));
}

export function authorityOf(sandboxMode: unknown): Authority | undefined {
  return (['read-only', 'workspace', 'full'] as const).find((level) => SANDBOX_MODES[level] === sandboxMode);
}

export function textOf(blocks: Block[]): string {
  return blocks.map(({ type, text, content }) => (type === 'text' ? text : textOf(content ?? []))).join('');
}

/** A field of a value that may be anything, such as the arguments that a model gave. */
export function field(value: unknown, name: string): unknown {
  return typeof value === 'object' && value !== null ? Reflect.get(value, name) : undefined;
}
