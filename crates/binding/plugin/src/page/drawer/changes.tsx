// What a job changed, and the person's choice between applying and discarding its worktree.

import { memo, useState, type ReactNode } from 'react';

import type { InPlaceChange, ClosedWorktree, JobView, WorktreeView } from '../../protocol.ts';
import { useAnswer, useWork } from '../hooks.ts';
import { act } from '../link.ts';
import { joined, t } from '../text.ts';
import { Loaded, Note, Problem, Section } from '../ui/basics.tsx';
import { Confirm, Small } from '../ui/controls.tsx';
import type { Tone } from '../ui/status.tsx';

const LINE_TONES: Partial<Record<string, Tone>> = { '+': 'done', '-': 'error', '@': 'quiet' };

export function Changes({ job, worktree }: { job: JobView; worktree: WorktreeView }): ReactNode {
  const { state, checkout, summary, isFaulty } = worktree;
  const [isAsking, setAsking] = useState(false);
  const [{ kept, left }, setLeftovers] = useState<Pick<ClosedWorktree, 'kept' | 'left'>>({ kept: null, left: [] });
  const { isBusy, error, run } = useWork();
  const finish = (type: 'apply' | 'discard'): Promise<void> => act(type, { job: job.id }).then(setLeftovers);
  const isUndecided = job.ended && state === 'open';
  const branch = job.onto ?? '';
  const applied = job.worktree?.appliedFollowUp;
  const fate = applied ? t('changes.replaced', { job: applied }) : t(`changes.${state}`, { checkout, branch });
  const actions = isUndecided && (
    <>
      <Small onClick={() => setAsking(true)}>{t('changes.discard')}</Small>
      {summary && !isFaulty && (
        <Small variant="primary" off={isBusy} onClick={() => run(() => finish('apply'))}>
          {t('changes.apply')}
        </Small>
      )}
    </>
  );
  return (
    <Section title={t('changes.title')} hint={joined(summary, fate)} actions={actions}>
      <Problem error={error} />
      {isAsking && (
        <Confirm
          question={t('changes.confirm')}
          yes={t('changes.discard')}
          onConfirm={() => finish('discard')}
          onClose={() => setAsking(false)}
        />
      )}
      <Note tone="warning">{isUndecided && isFaulty && t('changes.faulty')}</Note>
      <Note tone="plain">{kept && t('changes.kept', { path: kept })}</Note>
      <Note tone="warning">{left.join('\n')}</Note>
      <Note tone="plain">{summary === '' && t('changes.none')}</Note>
      {summary && <Diff job={job} />}
    </Section>
  );
}

export function ChangesInPlace({ job, change: { summary, undone } }: { job: JobView; change: InPlaceChange }): ReactNode {
  const state = undone ? t('changes.undone') : t('changes.inPlace', { directory: job.cwd });
  return (
    <Section title={t('changes.title')} hint={joined(summary, state)}>
      <Diff job={job} />
    </Section>
  );
}

function Diff({ job }: { job: JobView }): ReactNode {
  // A person's edit or a rebase changes the diff of a job that has ended.
  const version = `${job.attempts} ${job.ended} ${job.verdict} ${job.worktree?.summary}`;
  const patch = useAnswer(() => act('page.diff', { job: job.id }), version);
  return <Loaded remote={patch}>{(text) => <Patch text={text} />}</Loaded>;
}

const Patch = memo(function Patch({ text }: { text: string }): ReactNode {
  // Between a file's first line and its first hunk, `+++` is a name and not an added line.
  let isInHunk = false;
  const draw = (line: string, index: number): ReactNode => {
    const isFile = line.startsWith('diff --git ');
    isInHunk = !isFile && (isInHunk || line.startsWith('@@'));
    if (!isInHunk && /^(index|---|\+\+\+) /.test(line)) return null;
    return isFile ? (
      <span key={index} className="lw-diff-file">
        {line.replace(/^diff --git (a\/(.*) b\/\2$)?/, '$2')}
      </span>
    ) : (
      <span key={index} data-tone={isInHunk ? LINE_TONES[line.charAt(0)] : 'quiet'}>
        {line}
      </span>
    );
  };
  return (
    <pre className="lw-diff">
      <div>{text.trimEnd().split('\n').map(draw)}</div>
    </pre>
  );
});
