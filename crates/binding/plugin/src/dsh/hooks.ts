// Where the plugin listens to DSH, and where it has a say. Every call into DSH is in this directory.

import { attempt } from '../log.ts';
import type { Approval, Authority } from '../protocol.ts';
import { authorityOf, field, Session } from './session.ts';
import type { Agent, Assembly, Context, Events, Execution } from './shapes.ts';

const FIRST = { prepend: true } as const;
const ASK_USER = 'ask_user_question';
/** DSH's own ways to spawn, or to reach a sibling, the parent or the user. A child has its parent's inbox instead. */
const NOT_FOR_CHILDREN =
  /^(subagent(_.*)?|workflow|ralph|cordis(_.*)?|list_agents|send_message|interrupt_agent|report|ask_user_question)$/;

/** What happens to sessions, and what is decided for them. It may throw. */
export interface Watcher {
  created(session: Session): void;
  disposed(id: string): void;
  /** A session's preset has changed. */
  reconsider(): void;
  /** A step is about to begin. Gives whether this has changed the session's tools or prompt. */
  prepare(id: string): Promise<boolean>;
  compacted(id: string): Promise<void>;
  turnEnded(id: string, reason: string): Promise<void>;
  /** What to tell a session instead of letting it ask the user. */
  refusesQuestions(id: string): string | undefined;
  approval(id: string, needs: Authority, what: string): Promise<Approval>;
}

/** Tells `watcher` of the live sessions, and of all that follows. */
export function watch(context: Context, watcher: Watcher): void {
  listen(context, 'agent/created', ({ agent }) => watcher.created(new Session(context, agent)));
  listen(context, 'agent/disposed', ({ agent }) => watcher.disposed(agent.id));
  listen(context, 'agent-preset/selected', () => watcher.reconsider());
  listen(context, 'session/event', ({ id }, { type, data }) => {
    if (type === 'compaction/end' && data.error === undefined) return watcher.compacted(id);
    return type === 'turn/end' ? watcher.turnEnded(id, data.reason.kind) : undefined;
  });
  prepareSteps(context, watcher);
  refuseCalls(context, watcher);
  answerApprovals(context, watcher);
  for (const agent of context.agents.list()) watcher.created(new Session(context, agent));
}

export function listen<Name extends keyof Events>(
  context: Context,
  name: Name,
  listener: (...args: Events[Name]) => unknown,
): void {
  context.on(name, (...args) => void attempt(`handle ${name}`, () => listener(...args)));
}

/** DSH collects a step's tools and prompt before any hook can wait, so after a change it is made to do so again. */
function prepareSteps(context: Context, watcher: Watcher): void {
  const prepared = new WeakSet<object>();
  context.on(
    'system-prompt/assemble',
    async (_, request, next) => {
      const { agent } = request;
      if (agent && !prepared.has(request) && (await attempt('brief a session', () => watcher.prepare(agent.id)))) {
        prepared.add(request);
        return context.systemPrompt.assemble(request);
      }
      return isChild(context, agent) ? forChild(await next()) : next();
    },
    FIRST,
  );
}

function forChild(assembly: Assembly): Assembly {
  const isKept = ({ name }: { name: string }): boolean => !NOT_FOR_CHILDREN.test(name.replace(/^tool:/, ''));
  // That context says that no request for approval can succeed.
  const contexts = assembly.contexts.filter(({ name }) => name !== 'subagent:delegation');
  return { ...assembly, tools: assembly.tools.filter(isKept), sections: assembly.sections.filter(isKept), contexts };
}

function refuseCalls(context: Context, watcher: Watcher): void {
  const refusal = ({ agent, name }: Execution): string | undefined => {
    if (NOT_FOR_CHILDREN.test(name) && isChild(context, agent)) return 'A child cannot do that; use supa_report.';
    return agent && name === ASK_USER ? watcher.refusesQuestions(agent.id) : undefined;
  };
  context.on(
    'tools/pre-execute',
    async (call, next) => {
      const reason = refusal(call);
      return reason === undefined ? next() : { kind: 'deny', reason };
    },
    FIRST,
  );
}

/** A request names only its call. What it needs is the sandbox mode in that call's arguments, and else everything. */
function answerApprovals(context: Context, watcher: Watcher): void {
  const running = new Set<Execution>();
  context.on(
    'tools/execute',
    (call, next) => {
      running.add(call);
      return next().finally(() => running.delete(call));
    },
    FIRST,
  );
  context.on(
    'approval/request',
    async ({ agent, callId, toolName, reason }, next) => {
      const args = [...running].find((call) => call.agent === agent && call.callId === callId)?.arguments;
      const needs = authorityOf(field(args, 'sandbox_permissions')) ?? 'full';
      const what = `${toolName} ${JSON.stringify(args) ?? reason ?? ''}`;
      const approval = await attempt('decide on a request', () => watcher.approval(agent.id, needs, what));
      if (approval === 'grant') return 'allowed-once';
      // Nobody would see a child's card.
      return isChild(context, agent) ? 'rejected' : next();
    },
    FIRST,
  );
}

function isChild(context: Context, agent: Agent | undefined): boolean {
  return agent !== undefined && new Session(context, agent).isChild();
}
