// A job's log, from its end: what the worker said, thought and did.

import { IconApiOutline14, IconListPenOutline16, IconThinkOutline14 } from '@deepseek-ai/dsh-client-ui-primitives';
import { memo, useEffect, useRef, useState, type ReactNode } from 'react';

import type { Cursor, Entry, JobView, LogPage } from '../../protocol.ts';
import { useWork } from '../hooks.ts';
import { act, link } from '../link.ts';
import { firstLine, joined, t } from '../text.ts';
import { Fold, Note, Problem, Prose, Verbatim } from '../ui/basics.tsx';
import { Small } from '../ui/controls.tsx';
import { Dot } from '../ui/status.tsx';

/** How many entries stay while more stream in, unless the person is reading earlier ones. */
const KEPT_ENTRIES = 400;
/** Output that is no longer than this is not folded. */
const SHORT_OUTPUT = /^[^\n]{0,120}(\n[^\n]{0,120}){0,2}$/;

type ToolResult = Entry & { type: 'tool-result' };

/** `otherwise` stands in for a log that was pruned, or never kept, as a subagent's is not. */
export function Log({ job, otherwise }: { job: JobView; otherwise?: ReactNode }): ReactNode {
  const { stretches, error, loadEarlier } = useLog(job);
  const work = useWork();
  const entries = stretches?.flatMap((stretch) => stretch.entries) ?? [];
  const results = new Map<string, ToolResult>();
  const [called, spoken] = [new Set<string>(), new Set<number>()];
  for (const entry of entries) {
    if (entry.type === 'tool-result') results.set(callOf(entry), entry);
    if (entry.type === 'tool-call') called.add(callOf(entry));
    if (entry.type === 'text') spoken.add(entry.attempt);
  }
  const isShownElsewhere = (entry: Entry): boolean =>
    (entry.type === 'tool-result' && called.has(callOf(entry))) ||
    (entry.type === 'question' && entry.until === job.question?.until);
  if (stretches && entries.length === 0) return otherwise;
  return (
    <>
      <Problem error={error ?? work.error} />
      {loadEarlier && (
        <Small className="lw-centered" off={work.isBusy} onClick={() => work.run(loadEarlier)}>
          {t('log.earlier')}
        </Small>
      )}
      {entries
        .filter((entry) => !isShownElsewhere(entry))
        .map((entry) => (
          <Line
            key={`${entry.attempt}.${entry.seq}`}
            entry={entry}
            result={entry.type === 'tool-call' ? results.get(callOf(entry)) : undefined}
            isLive={job.status === 'running' && entry.attempt === job.attempts}
            isLast={entry.attempt === job.attempts}
            hasSpoken={spoken.has(entry.attempt)}
          />
        ))}
    </>
  );
}

interface LineProps {
  entry: Entry;
  result: ToolResult | undefined;
  /** The next three are about the entry's attempt. */
  isLive: boolean;
  isLast: boolean;
  hasSpoken: boolean;
}

const Line = memo(function Line({ entry, result, isLive, isLast, hasSpoken }: LineProps): ReactNode {
  switch (entry.type) {
    case 'prompt': {
      const title = entry.attempt > 1 ? t('log.attempt', { n: entry.attempt }) : t('log.prompt');
      return (
        <Fold icon={<IconListPenOutline16 size={14} />} title={title}>
          <Verbatim text={entry.text} />
        </Fold>
      );
    }
    case 'steer':
      return <p className="lw-bubble">{entry.text}</p>;
    case 'text':
      return <Prose text={entry.text} />;
    case 'reasoning':
      return (
        <Fold icon={<IconThinkOutline14 />} title={t('log.reasoning')} summary={firstLine(entry.text)}>
          <p className="lw-plain lw-secondary">{entry.text}</p>
        </Fold>
      );
    case 'tool-call':
      return <Tool name={entry.name} input={entry.input} result={result} isLive={isLive} />;
    case 'tool-result':
      return <Tool name={t('log.output')} input="" result={entry} isLive={false} />;
    case 'question':
      return <Note tone="plain">{joined(t('report.question'), entry.text)}</Note>;
    case 'answer':
      return entry.text ? (
        <p className="lw-bubble">{entry.text}</p>
      ) : (
        <p className="lw-divider">{t('question.unanswered')}</p>
      );
    case 'report':
      return <Note tone="plain">{joined(t(`report.${entry.kind}`), entry.text)}</Note>;
    case 'denied':
      return <Note tone="warning">{t('log.denied', { tool: entry.tool, target: entry.target })}</Note>;
    case 'warning':
      return <Note tone="warning">{entry.text}</Note>;
    case 'compacted':
      return <p className="lw-divider">{t('log.compacted')}</p>;
    case 'end':
      // Some products say nothing until their answer. The last attempt's failure is the job's, and shown with that.
      return (
        <>
          {!hasSpoken && entry.answer && <Prose text={entry.answer} />}
          {!isLast && typeof entry.ending === 'object' && <Note tone="error">{entry.ending.failed.message}</Note>}
        </>
      );
    default:
      return null;
  }
});

function Tool({
  name,
  input,
  result,
  isLive,
}: { name: string; input: string } & Pick<LineProps, 'result' | 'isLive'>): ReactNode {
  const output = result?.output.trimEnd() ?? '';
  const isShort = SHORT_OUTPUT.test(output);
  const icon = result?.failed ? (
    <Dot tone="error" />
  ) : !result && isLive ? (
    <Dot tone="ongoing" />
  ) : (
    <IconApiOutline14 />
  );
  return (
    <div>
      <Fold icon={icon} title={name} summary={<code>{firstLine(input || output)}</code>}>
        {input && <Verbatim text={input} />}
        {!isShort && <Verbatim text={output} />}
      </Fold>
      {isShort && output && <pre className="lw-output">{output}</pre>}
    </div>
  );
}

interface Tail {
  /** Oldest first, each starting where the last ends. */
  stretches: LogPage[] | undefined;
  error: string | undefined;
  loadEarlier: (() => Promise<void>) | undefined;
}

function useLog(job: JobView): Tail {
  const [stretches, setStretches] = useState<LogPage[]>();
  const [error, setError] = useState<string>();
  const isReadingBack = useRef(false);
  useEffect(() => {
    const stop = link.watch({ type: 'log', job: job.id }, (update) => {
      setError(update.error ?? undefined);
      if (update.error) return;
      const most = isReadingBack.current ? Infinity : KEPT_ENTRIES;
      setStretches((known = []) => append(known, update.value as LogPage, most));
      // The log of a job that had ended by then is whole.
      if (job.ended) stop();
    });
    return stop;
  }, [job.id]);

  const end = stretches?.[0]?.start;
  if (!end || isSame(end, { attempts: 0, offset: 0 })) return { stretches, error, loadEarlier: undefined };
  const loadEarlier = async (): Promise<void> => {
    isReadingBack.current = true;
    const earlier = await act('logBack', { job: job.id, start: { attempts: 0, offset: 0 }, end });
    setStretches((known = []) => (known[0]?.start === end ? [earlier, ...known] : known));
  };
  return { stretches, error, loadEarlier };
}

function append(known: LogPage[], next: LogPage, most: number): LogPage[] {
  const last = known.at(-1);
  const all = last && isSame(last.end, next.start) ? [...known, next] : [next];
  let kept = 0;
  return all.slice(all.findLastIndex(({ entries }) => (kept += entries.length) > most) + 1);
}

function isSame(a: Cursor, b: Cursor): boolean {
  return a.attempts === b.attempts && a.offset === b.offset;
}

function callOf({ attempt, id }: { attempt: number; id: string }): string {
  return `${attempt} ${id}`;
}
