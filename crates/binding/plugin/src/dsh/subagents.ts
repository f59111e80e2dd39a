// Runs Laneway's children as continuable subagents. DSH makes one live for a turn, and disposes it afterwards.

import { messageOf } from '../log.ts';
import { CHILD_PREFIX, type SubagentOutcome, type HostModel, type ModelAvailability, type Subagent } from '../protocol.ts';
import { listen } from './hooks.ts';
import { field, SANDBOX_MODES, Session } from './session.ts';
import type { Agent, CallConfig, Context, SessionEvent } from './shapes.ts';
import { failedStart, promptOf, queuedPrompts, turnOf, wasShown } from './turns.ts';
import { eventsOf, followUp } from './versions.ts';

/** The codes with which DSH refuses a subagent while it shuts down, or lets go of the parent. */
const CLOSING = new Set<unknown>(['DRAINING', 'ACTIVATION_CLOSING', 'UNAUTHORIZED']);

/** The attempt that a subagent is on. */
interface Run {
  subagent: Subagent;
  parent: Agent;
  isInterrupted: boolean;
  /** Rejects if its agent could not be set up. */
  ready?: Promise<void>;
  /** Ends the wait for its agent to be disposed. */
  settle?: () => void;
  followed?: Promise<SubagentOutcome | undefined>;
}

/** The parents that DSH no longer wakes for each child. This lasts through a reload of the plugin. */
const muffled = new WeakSet<Agent>();

export class Subagents {
  readonly #context: Context;
  readonly #runs = new Map<string, Run>();

  constructor(context: Context) {
    this.#context = context;
    listen(context, 'agent/created', ({ agent }) => this.#setUp(agent));
    listen(context, 'agent/disposed', ({ agent }) => this.#runs.get(agent.id)?.settle?.());
  }

  async resolve(model: HostModel): Promise<ModelAvailability> {
    try {
      await this.#context.get('llm')?.resolveCallConfig(callConfig(model));
      return { problem: null };
    } catch (error) {
      return { problem: messageOf(error) };
    }
  }

  /** Follows an attempt to its end. It gives nothing while the parent is away, or an earlier attempt is ending. */
  run(subagent: Subagent): Promise<SubagentOutcome | undefined> | undefined {
    const [current, parent] = [this.#runs.get(subagent.session), this.#context.agents.get(subagent.parent)];
    if (current) return current.subagent.attempt === subagent.attempt ? current.followed : undefined;
    if (!parent) return undefined;
    muffle(parent);
    const run: Run = { subagent, parent, isInterrupted: false };
    this.#runs.set(subagent.session, run);
    run.followed = this.#follow(run)
      .catch((error) => (CLOSING.has(field(error, 'code')) ? undefined : { turn: failedStart(error) }))
      .finally(() => this.#runs.delete(subagent.session));
    return run.followed;
  }

  /** Gives whether the subagent was in a turn. */
  async steer(id: string, messageId: string, text: string): Promise<boolean> {
    const agent = this.#context.agents.get(id);
    if (agent?.status !== 'running') return false;
    await new Session(this.#context, agent).notify(messageId, 'From your parent', text);
    return true;
  }

  interrupt(id: string): true {
    const run = this.#runs.get(id);
    if (run) run.isInterrupted = true;
    this.#context.agents.get(id)?.cancel({ kind: 'parent' });
    return true;
  }

  async #follow(run: Run): Promise<SubagentOutcome> {
    const { session, attempt, prompt } = run.subagent;
    let log = await this.#settledLog(run);
    if (!wasShown(log ?? [], attempt)) {
      if (prompt === null || run.isInterrupted) return { turn: null };
      await this.#send(run, prompt, log !== undefined);
      if (run.isInterrupted) this.interrupt(session);
      log = await this.#settledLog(run);
      await run.ready;
    }
    return { turn: turnOf(log ?? [], attempt) };
  }

  /** The subagent's log, once it is at rest. It has none if it does not exist. */
  async #settledLog(run: Run): Promise<readonly SessionEvent[] | undefined> {
    const { session } = run.subagent;
    const agent = this.#context.agents.get(session);
    if (agent) {
      await new Promise<void>((resolve) => (run.settle = resolve));
      return eventsOf(agent.session);
    }
    try {
      return (await this.#context.get('sessionPersistence')?.inspect(session))?.events;
    } catch (error) {
      // This error has no code.
      if (messageOf(error) === `session "${session}" not found`) return undefined;
      throw error;
    }
  }

  async #send({ subagent, parent }: Run, text: string, exists: boolean): Promise<void> {
    const { session: childId, attempt, provider, label, model } = subagent;
    const subagents = this.#context.get('subagents');
    if (!subagents) throw new Error('this DSH profile has no subagents; use a tier on an agent CLI');
    const [prompt, { signal }] = [promptOf(text, attempt), new AbortController()];
    if (exists) {
      await followUp(subagents, parent, childId, prompt, signal);
    } else {
      const agentOptions = model ? { provider: model.provider, model: model.model } : {};
      await subagents.startContinuable({ provider, label, childId, signal, request: { parent, prompt, agentOptions } });
    }
  }

  /** Gives a subagent what DSH has no option for, before its turn. If that fails, so does the turn. */
  #setUp(agent: Agent): void {
    const run = this.#runs.get(agent.id);
    if (!run) return;
    const { model, authority, preset } = run.subagent;
    run.ready = agent.runMaintenance(async () => {
      agent.session.append('sandbox/mode', { mode: SANDBOX_MODES[authority], source: 'delegation' });
      // Under the policy that subagents start with, no request would reach our hook.
      agent.session.append('approval/policy', { policy: 'ask', source: 'delegation' });
      // A crash can leave behind a prompt that the daemon has since sent again, or a message that it has not.
      for (const { id } of queuedPrompts(eventsOf(agent.session))) agent.inbox.remove(id);
      new Session(this.#context, agent).requeueNow('inject');
      if (preset !== null) await this.#context.get('agentPresets')?.recompose(agent.ctx, preset);
    });
    run.ready.catch(() => {});
    // The parent's own options do not follow a switch of its model, but its requests do.
    const route = model ? callConfig(model) : run.parent.session.requestHeader()?.config;
    agent.ctx.on(
      'agent/request',
      async (_, next) => {
        await run.ready;
        return route ?? next();
      },
      { prepend: true },
    );
  }
}

function callConfig({ provider, model, effort }: HostModel): CallConfig {
  return { provider, model, ...(effort === null ? {} : { reasoningEffort: effort }) };
}

/**
 * Drops the message with which DSH wakes a parent whenever one of our children settles. A hook could only take it
 * out of a turn that has begun, and DSH ends such a turn without looking at what was queued meanwhile.
 */
function muffle(parent: Agent): void {
  if (muffled.has(parent)) return;
  muffled.add(parent);
  const send = parent.send.bind(parent);
  parent.send = (message, ...how) => {
    const { kind, senderSessionId } = message.source;
    if (kind !== 'subagent-settled' || !senderSessionId?.startsWith(CHILD_PREFIX)) send(message, ...how);
  };
}
