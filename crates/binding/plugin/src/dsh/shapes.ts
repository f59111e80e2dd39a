// DSH as this directory uses it. The shapes are those of 0.1.0-rc.8, cut down. `versions.ts` knows the later ones.

import type { Tool } from '../protocol.ts';

export interface Context {
  agents: { list(): Agent[]; get(id: string): Agent | undefined };
  sessions: { flush(session: SessionLog): Promise<boolean> };
  tools: { register(definition: ToolDefinition): () => void };
  systemPrompt: {
    section(section: PromptPart): () => void;
    context(context: PromptPart): () => void;
    variable(name: string, value: () => string): () => void;
    assemble(request: AssemblyRequest): Promise<Assembly>;
  };
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined;
  on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): () => void;
  on<Name extends keyof Hooks>(name: Name, hook: Hooks[Name], options: { prepend: true }): () => void;
  effect(start: () => () => Promise<void>): void;
}

export interface Services {
  agentPresets: {
    composedPreset(context: Context): string | undefined;
    recompose(context: Context, preset: string): Promise<unknown>;
  };
  llm: { resolveCallConfig(config: CallConfig): Promise<unknown> };
  sessionPersistence: { inspect(id: string): Promise<{ events: readonly SessionEvent[] }> };
  subagents: {
    startContinuable(spec: {
      provider: string;
      label: string;
      childId: string;
      signal: AbortSignal;
      request: { parent: Agent; prompt: Block[]; agentOptions: Partial<CallConfig> };
    }): Promise<unknown>;
    sendMessage?(parent: Agent, child: string, prompt: Block[], options: { signal: AbortSignal }): Promise<unknown>;
    followup?(
      parent: Agent,
      child: string,
      prompt: Block[],
      options: { signal: AbortSignal; source: Message['source'] },
    ): Promise<unknown>;
  };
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

export interface Events {
  'agent/created': [{ agent: Agent }];
  'agent/disposed': [{ agent: Agent }];
  'agent-preset/selected': [];
  'session/event': [SessionLog, SessionEvent];
}

/** Each can change the outcome of the hooks after it, or do without them. */
interface Hooks {
  'system-prompt/assemble': (_: Assembly, request: AssemblyRequest, next: () => Promise<Assembly>) => Promise<Assembly>;
  'agent/request': (_: unknown, next: () => Promise<CallConfig>) => Promise<CallConfig>;
  'tools/pre-execute': (call: Execution, next: () => Promise<Verdict>) => Promise<Verdict>;
  'tools/execute': (call: Execution, next: () => Promise<unknown>) => Promise<unknown>;
  'approval/request': (request: ApprovalRequest, next: () => Promise<string>) => Promise<string>;
}

export interface Agent {
  id: string;
  status: 'idle' | 'running';
  ctx: Context;
  session: SessionLog;
  inbox: { remove(id: string): boolean };
  send(message: Message, ...how: unknown[]): void;
  steer(message: Message): void;
  inject(message: Message): void;
  cancel(cause: { kind: string }): void;
  runMaintenance(job: () => Promise<void>): Promise<void>;
  whenIdle(): Promise<void>;
}

export interface SessionLog {
  id: string;
  header: { version: number; cwd?: string; origin?: string; parentSession?: string; seedLength?: number };
  events?: readonly SessionEvent[];
  snapshotEvents?(): readonly SessionEvent[];
  append(type: 'sandbox/mode' | 'approval/policy', data: object): void;
  deriveMessages(): Message[];
  requestHeader(): { config: CallConfig } | undefined;
}

export type SessionEvent =
  | { type: 'agent/inbox/spliced'; data: { inserted: Message[] } }
  | { type: 'user/message'; data: Message }
  | { type: 'assistant/message'; data: { message: Message; usage?: Usage } }
  | { type: 'tool/result'; data: { message: Message } }
  | { type: 'tool/code-dispatch'; data: { content: Block[] } }
  | { type: 'todo/write'; data: { todos: { content: string; status: string }[] } }
  | { type: 'step/end'; data: unknown }
  | { type: 'turn/end'; data: { reason: { kind: string; error?: { code: string; message: string; status?: number } } } }
  | { type: 'compaction/end'; data: { error?: string } };

export interface Message {
  id: string;
  role: string;
  content: Block[];
  source: { kind: string; form?: string; senderSessionId?: string };
}

/** A tool's result has blocks of its own. */
export interface Block {
  type: string;
  text?: string;
  content?: Block[];
}

/** The three kinds of input do not overlap. */
export interface Usage {
  inputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  outputTokens: number;
}

export interface CallConfig {
  provider: string;
  model: string;
  reasoningEffort?: string;
}

interface PromptPart {
  name: string;
  order: number;
  text: string;
}

export type Assembly = Record<'tools' | 'sections' | 'contexts', { name: string }[]>;

interface AssemblyRequest {
  agent?: Agent;
}

export interface Execution {
  agent?: Agent;
  callId: string;
  name: string;
  arguments: unknown;
}

type Verdict = { kind: 'allow' } | { kind: 'deny'; reason: string };

interface ApprovalRequest {
  agent: Agent;
  toolName: string;
  callId?: string;
  reason?: string;
}

interface ToolDefinition extends Omit<Tool, 'roles'> {
  output: { schema: object; render(args: unknown, value: { text: string }): Block[] };
  execute(args: unknown, call: { signal: AbortSignal }): Promise<{ text: string }>;
}

export interface Outcome {
  status: 'completed' | 'killed' | 'failed';
  detail?: string;
  output?: string;
}
