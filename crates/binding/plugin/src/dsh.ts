// Every call into DSH. The shapes are those of 0.1.0-rc.8, cut down to what is used.

import { randomUUID } from 'node:crypto';

import { attempt } from './log.ts';
import type { Ending, Tool, ToolCall } from './protocol.ts';
import type { Placement } from './scope.ts';

/** The services without which the plugin is not loaded. The others are looked up when they are needed. */
export const inject = ['agents', 'sessions', 'tools'];

const PLUGIN = 'laneway';
const NOTICE_PREFIX = 'laneway-notice-';
const SUMMARY_LENGTH = 120;
const AUTHORITIES: Partial<Record<string, ToolCall['authority']>> = {
  'workspace-write': 'workspace',
  'danger-full-access': 'full',
};
const OUTCOMES: Partial<Record<string, Outcome['status']>> = { completed: 'completed', canceled: 'killed' };
/** The reasons with which DSH cancels every entry of its job list when it lets go of their owner. */
const TEARDOWNS = new Set<string | undefined>(['owner disposed', 'jobs service disposed']);
const UNLISTED: Outcome = { status: 'killed', detail: 'no longer listed here; the job goes on' };

/** What happens to sessions. It may throw. */
export interface Watcher {
  created(session: Session): void;
  disposed(id: string): void;
  /** A session's preset has changed. */
  reconsider(): void;
  compacted(id: string): Promise<void>;
  /** A turn was cut short, perhaps after it had taken messages from the queue. */
  interrupted(id: string): Promise<void>;
}

export class Dsh {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  onUnload(dispose: () => void): void {
    this.#context.effect(() => () => attempt('unload', dispose));
  }

  /** Tells `watcher` of the live sessions, and of all that follows. */
  watch(watcher: Watcher): void {
    const context = this.#context;
    const on = <Name extends keyof Events>(name: Name, listen: (...args: Events[Name]) => unknown): void =>
      context.on(name, (...args) => void attempt(`handle ${name}`, () => listen(...args)));
    on('agent/created', ({ agent }) => watcher.created(new Session(context, agent)));
    on('agent/disposed', ({ agent }) => watcher.disposed(agent.id));
    on('agent-preset/selected', () => watcher.reconsider());
    on('session/event', ({ id }, event) => {
      if (event.type === 'compaction/end' && event.data.error === undefined) return watcher.compacted(id);
      if (event.type === 'turn/end' && event.data.reason.kind !== 'completed') return watcher.interrupted(id);
      return undefined;
    });
    for (const agent of context.agents.list()) watcher.created(new Session(context, agent));
  }
}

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

  /** This session and those that it is a child of, root last. A fork has a parent too, but is no child. */
  lineage(): Placement[] {
    const { cwd, origin, parentSession } = this.#agent.session.header;
    const preset = this.#context.get('agentPresets')?.composedPreset(this.#agent.ctx);
    const parent = origin === 'subagent' && parentSession && this.#context.agents.get(parentSession);
    return [{ id: this.id, directory: cwd, preset }, ...(parent ? new Session(this.#context, parent).lineage() : [])];
  }

  rootId(): string {
    return this.lineage().at(-1)?.id ?? this.id;
  }

  /** What the session's own tools may do now, and where. What is not known counts as the least. */
  confinement(): Pick<ToolCall, 'authority' | 'workspace'> {
    const { session } = this.#agent;
    const policy = this.#context.get('sandboxPolicy')?.resolve({ session });
    return {
      authority: AUTHORITIES[policy?.mode ?? ''] ?? 'read-only',
      workspace: policy?.workspaceRoot ?? session.header.cwd ?? process.cwd(),
    };
  }

  /** Gives this session alone a tool. It outlives the plugin unless the returned function is called. */
  register(tool: Tool, run: (args: unknown, signal: AbortSignal) => Promise<string>): () => void {
    return this.#agent.ctx.tools.register({
      ...tool,
      // The `code` preset puts descriptions in the system prompt, where `{{` starts a template.
      description: tool.description.replaceAll(/\{(?=\{)/g, '{ '),
      output: {
        schema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
        render: (_args, { text }) => [{ type: 'text', text }],
      },
      execute: async (args, { signal }) => ({ text: await run(args, signal) }),
    });
  }

  /** Queues a notice and wakes the agent, unless it was ever queued before. Gives true once that is on disk. */
  async notify(id: string, summary: string, text: string): Promise<boolean> {
    const notice = message(NOTICE_PREFIX + id, summary, text);
    if (!this.#notices().queued.has(notice.id)) this.#agent.steer(notice);
    await this.#context.sessions.flush(this.#agent.session);
    return true;
  }

  /**
   * Queues again the notices that the model has never been shown. DSH empties the queue when it shuts down,
   * and wakes nobody for what a crash has left there. Only `steer` wakes the agent.
   */
  async requeueNotices(how: 'steer' | 'inject'): Promise<void> {
    const agent = this.#agent;
    // A running turn may hold a notice that is in neither the queue nor the history.
    do await agent.whenIdle();
    while (agent.status !== 'idle');
    if (this.#context.agents.get(this.id) !== agent) return;
    const { queued, shown } = this.#notices();
    const unread = [...queued.values()].filter(({ id }) => !shown.has(id));
    for (const { id } of unread) agent.inbox.remove(id);
    for (const notice of unread) agent[how](notice);
  }

  /** Adds a message to the next step, and wakes nobody. */
  remind(summary: string, text: string): void {
    this.#agent.inject(message(randomUUID(), summary, text));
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
  listJob(label: string, cancel: () => void): ((ending: Ending | undefined) => void) | undefined {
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

  /** Reads the session's log, which compaction does not shorten. What a fork began with is not its own. */
  #notices(): { queued: Map<string, Message>; shown: Set<string> } {
    const { events, header } = this.#agent.session;
    const [queued, shown] = [new Map<string, Message>(), new Set<string>()];
    for (const { type, data } of events.slice(header.seedLength)) {
      if (type === 'user/message') shown.add(data.id);
      if (type !== 'agent/inbox/spliced') continue;
      for (const notice of data.inserted) if (notice.id.startsWith(NOTICE_PREFIX)) queued.set(notice.id, notice);
    }
    return { queued, shown };
  }
}

function message(id: string, summary: string, text: string): Message {
  const source = { kind: 'plugin', plugin: PLUGIN, form: 'notice', summary: summary.slice(0, SUMMARY_LENGTH) };
  return { id, role: 'user', content: [{ type: 'text', text }], source };
}

export interface Context {
  agents: { list(): Agent[]; get(id: string): Agent | undefined };
  sessions: { flush(session: SessionLog): Promise<boolean> };
  tools: { register(definition: ToolDefinition): () => void };
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined;
  on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): void;
  effect(start: () => () => Promise<void>): void;
}

interface Services {
  agentPresets: { composedPreset(context: Context): string | undefined };
  sandboxPolicy: { resolve(request: { session: SessionLog }): { mode: string; workspaceRoot: string } };
  userQuestions: {
    ask(request: {
      agent: Agent;
      signal: AbortSignal;
      questions: { id: string; header: string; question: string; options: { label: string }[] }[];
    }): Promise<{ answers: { selected: string[]; custom?: string }[] }>;
  };
  jobs: {
    start(entry: {
      kind: string;
      label: string;
      owner: Agent;
      run(): { done: Promise<Outcome>; cancel(reason?: string): void };
    }): string;
    wait(entry: string, timeoutMs: number, caller: Agent): Promise<unknown>;
  };
}

interface Events {
  'agent/created': [{ agent: Agent }];
  'agent/disposed': [{ agent: Agent }];
  'agent-preset/selected': [];
  'session/event': [SessionLog, SessionEvent];
}

interface Agent {
  id: string;
  status: 'idle' | 'running';
  ctx: Context;
  session: SessionLog;
  inbox: { remove(id: string): boolean };
  steer(message: Message): void;
  inject(message: Message): void;
  whenIdle(): Promise<void>;
}

interface SessionLog {
  id: string;
  header: { cwd?: string; origin?: string; parentSession?: string; seedLength?: number };
  events: readonly SessionEvent[];
}

type SessionEvent =
  | { type: 'agent/inbox/spliced'; data: { inserted: Message[] } }
  | { type: 'user/message'; data: Message }
  | { type: 'turn/end'; data: { reason: { kind: string } } }
  | { type: 'compaction/end'; data: { error?: string } };

interface Message {
  id: string;
  role: 'user';
  content: TextBlock[];
  source: { kind: string };
}

interface TextBlock {
  type: 'text';
  text: string;
}

interface ToolDefinition extends Tool {
  output: { schema: object; render(args: unknown, value: { text: string }): TextBlock[] };
  execute(args: unknown, call: { signal: AbortSignal }): Promise<{ text: string }>;
}

interface Outcome {
  status: 'completed' | 'killed' | 'failed';
  detail?: string;
  output?: string;
}
