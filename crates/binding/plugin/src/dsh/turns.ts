// Finds an attempt in a subagent's log. DSH chooses the ids of a subagent's prompts, so each ends with a mark.

import { messageOf } from '../log.ts';
import type { SubagentTurn } from '../protocol.ts';
import { textOf } from './session.ts';
import type { Block, Message, SessionEvent, Usage } from './shapes.ts';

const MARK = '\n\nLaneway attempt: ';

export function promptOf(text: string, attempt: string): Block[] {
  return [text, MARK + attempt].map((part) => ({ type: 'text', text: part }));
}

/** Every prompt of ours that was ever queued. */
export function queuedPrompts(log: readonly SessionEvent[]): Message[] {
  return log.flatMap(({ type, data }) => (type === 'agent/inbox/spliced' ? data.inserted.filter(attemptOf) : []));
}

/** Whether the attempt's prompt has got as far as the model's history. */
export function wasShown(log: readonly SessionEvent[], attempt: string): boolean {
  return log.some(({ type, data }) => type === 'user/message' && attemptOf(data) === attempt);
}

/** The turn that the attempt's prompt began. One that has no end was cut short. */
export function turnOf(log: readonly SessionEvent[], attempt: string): SubagentTurn {
  const start = log.findLastIndex((event) => queuedPrompts([event]).map(attemptOf).includes(attempt));
  const since = start < 0 ? [] : log.slice(start);
  const end = since.find((event) => event.type === 'turn/end');
  const turn = end ? since.slice(0, since.indexOf(end)) : since;
  const replies = turn.flatMap(({ type, data }) => (type === 'assistant/message' ? [data] : []));
  const total = (kind: keyof Usage): number => replies.reduce((sum, { usage }) => sum + (usage?.[kind] ?? 0), 0);
  const error = end?.data.reason.error;
  return {
    reason: end?.data.reason.kind ?? 'interrupted',
    code: error?.code ?? null,
    status: error?.status ?? null,
    message: error?.message ?? null,
    answer: replies.map(({ message }) => textOf(message.content)).findLast(Boolean) ?? '',
    didWork: replies.length > 0,
    inputTokens: total('inputTokens') + total('cacheReadTokens') + total('cacheWriteTokens'),
    cachedInputTokens: total('cacheReadTokens'),
    outputTokens: total('outputTokens'),
  };
}

/** What stands for the turn of a subagent that DSH would not start. */
export function failedStart(error: unknown): SubagentTurn {
  return { ...turnOf([], ''), reason: 'unstarted', message: messageOf(error) };
}

function attemptOf({ content }: Message): string | undefined {
  const last = content.at(-1)?.text;
  return last?.startsWith(MARK) ? last.slice(MARK.length) : undefined;
}
