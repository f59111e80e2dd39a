// What an answer is worth: what its checks and its review found, and what other lanes made of the same task.

import type { ReactNode } from 'react';

import type { Evidence, JobId, JobView, Review } from '../../protocol.ts';
import { useView } from '../hooks.ts';
import { joined, t } from '../text.ts';
import { Fold, Note, Prose, Section, Verbatim } from '../ui/basics.tsx';
import { Dot, JobState, State } from '../ui/status.tsx';
import { JobLinks } from './job-parts.tsx';
import { go } from './position.ts';

const EXCERPT_LENGTH = 400;
const REVIEW_TONES = { approve: 'done', changes: 'error', none: 'warning', pending: 'quiet' } as const;

export function Checks({ job: { checks, repairs } }: { job: JobView }): ReactNode {
  const repaired = repairs > 0 && <span className="lw-meta">{t('checks.repairs', { n: repairs })}</span>;
  return (
    <Section title={t('checks.title')} actions={repaired}>
      {checks.map((check, index) => (
        <Finding key={index} {...check} />
      ))}
    </Section>
  );
}

function Finding({ name, passed, outcome, output, remedy }: Evidence): ReactNode {
  // A check with a remedy could not run, which says nothing about the work.
  const tone = passed ? 'done' : remedy ? 'warning' : 'error';
  return (
    <Fold icon={<Dot tone={tone} />} title={name} summary={outcome} startsOpen={!passed}>
      {output.trim() && <Verbatim text={output.trimEnd()} />}
      <State tone={tone}>{outcome}</State>
      <Note tone="warning">{remedy}</Note>
    </Fold>
  );
}

export function Reviews({ review: { lane, jobs, verdict, findings } }: { review: Review }): ReactNode {
  const standing = verdict ?? 'pending';
  return (
    <Section title={t('review.title')} actions={<JobLinks ids={jobs} />}>
      <State tone={REVIEW_TONES[standing]}>{t(`review.${standing}`, { lane })}</State>
      {findings && <Prose text={findings} />}
    </Section>
  );
}

export function Opinions({ job }: { job: JobView }): ReactNode {
  return (
    <Section title={t('opinions.title')}>
      <div className="lw-opinions">
        {job.group.map((id) => (
          <Opinion key={id} id={id} isShown={id === job.id} />
        ))}
      </div>
    </Section>
  );
}

function Opinion({ id, isShown }: { id: JobId; isShown: boolean }): ReactNode {
  const job = useView({ type: 'job', job: id }).value;
  return (
    job && (
      <button type="button" className="lw-card" aria-current={isShown} onClick={() => go({ job: id })}>
        <span className="lw-row">
          <span className="lw-name lw-clip lw-grow">{job.lane}</span>
          <JobState job={job} />
        </span>
        <span className="lw-hint">{joined(id, job.worktree?.summary)}</span>
        <span className="lw-secondary lw-excerpt">{(job.lastError ?? job.resultText)?.slice(0, EXCERPT_LENGTH)}</span>
      </button>
    )
  );
}
