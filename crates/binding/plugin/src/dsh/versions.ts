// All that differs between versions of DSH. Each change is detected by its shape, never by a version number.

import type { Agent, Block, Context, Services, SessionEvent, SessionLog } from './shapes.ts';

/** What the plugin cannot do without, by service. */
const NEEDED = {
  agents: ['get', 'list'],
  sessions: ['flush'],
  systemPrompt: ['assemble', 'context', 'section', 'variable'],
  tools: ['register'],
} as const;
/** From this format of a session's log on, each plugin has a kind of source to itself. It came with 0.1.7. */
const OWN_KINDS_FORMAT = 4;

/** Throws unless this DSH has all that the plugin needs. */
export function checkHost(context: Context): void {
  const missing = Object.entries(NEEDED).flatMap(([name, methods]) => {
    const service: object = Reflect.get(context, name);
    return methods.filter((method) => !Reflect.has(service, method)).map((method) => `${name}.${method}`);
  });
  if (missing.length > 0) unsupported(missing.join(', '));
}

/** A session's whole log. 0.1.2 put a method in the place of the list. */
export function eventsOf(session: SessionLog): readonly SessionEvent[] {
  return session.snapshotEvents?.() ?? session.events ?? unsupported('session.events or session.snapshotEvents');
}

/** Gives a subagent another prompt. 0.1.2 renamed the method. */
export function followUp(
  subagents: Services['subagents'],
  parent: Agent,
  child: string,
  prompt: Block[],
  signal: AbortSignal,
): Promise<unknown> {
  const source = { kind: 'coordinator', form: 'relay', senderSessionId: parent.id };
  if (subagents.followup) return subagents.followup(parent, child, prompt, { signal, source });
  if (subagents.sendMessage) return subagents.sendMessage(parent, child, prompt, { signal });
  return unsupported('subagents.followup or subagents.sendMessage');
}

/** How a message says that it is from `plugin`. Each format refuses the other's way. */
export function sourceOf(session: SessionLog, plugin: string): { kind: string; plugin?: string } {
  return session.header.version >= OWN_KINDS_FORMAT ? { kind: `plugin:${plugin}` } : { kind: 'plugin', plugin };
}

function unsupported(what: string): never {
  throw new Error(
    `this version of DSH is not supported, since it has no ${what}. Update dsh-laneway, or use DSH 0.1.0-rc.8; ` +
      'the `laneway` command works without DSH',
  );
}
