import {
  IconApiOutline14,
  IconChecklistOutline14,
  IconChevronLeftOutline14,
} from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type ReactNode } from 'react';

import type { JobId, JobView } from '../../protocol.ts';
import { useFocus, useView, useWork } from '../hooks.ts';
import { act } from '../link.ts';
import { firstLine, joined, moment, number, t, tuningOf, usageOf } from '../text.ts';
import { Facts, Fold, Loaded, Note, Problem, Prose, Section, Verbatim } from '../ui/basics.tsx';
import { IconButton, Small } from '../ui/controls.tsx';
import { Elapsed, JobState } from '../ui/status.tsx';
import { Changes, ChangesInPlace } from './changes.tsx';
import { MessageBox } from './composer.tsx';
import { Artifacts, JobLink, JobLinks, Obstacles } from './job-parts.tsx';
import { Log } from './log.tsx';
import { go, showConversation } from './position.ts';
import { Checks, Opinions, Reviews } from './verdict.tsx';

export function Detail({ id }: { id: JobId }): ReactNode {
  const remote = useView({ type: 'job', job: id });
  const [isResuming, setResuming] = useState(false);
  const { isBusy, error, run } = useWork();
  const job = remote.value;
  const resume = async (text: string): Promise<void> =>
    showConversation(await act('submit', { text, continues: id }));
  return (
    <section ref={useFocus<HTMLElement>()} className="lw-pane" tabIndex={-1} aria-label={id}>
      <div className="lw-toolbar">
        <IconButton label={t('back')} icon={<IconChevronLeftOutline14 />} onClick={() => go({})} />
        <h3 className="lw-name">{id}</h3>
        {job && (
          <>
            <JobState job={job} />
            <Elapsed job={job} />
            <span className="lw-grow" />
            <Small onClick={() => showConversation(job)}>{t('tab.conversation')}</Small>
            <Small
              off={isBusy}
              onClick={() => (job.ended ? setResuming(!isResuming) : run(() => act('cancel', { job: id })))}
            >
              {t(job.ended ? 'job.resume' : 'job.cancel')}
            </Small>
          </>
        )}
      </div>
      <div className="lw-scroll lw-stack lw-roomy">
        <Problem error={error} />
        <Loaded remote={remote}>{(loaded) => <Record job={loaded} />}</Loaded>
      </div>
      {job?.question && (
        <MessageBox hint={t('compose.answer.hint')} onSend={(text) => act('steer', { job: id, text })} />
      )}
      {isResuming && <MessageBox hint={t('compose.reply.hint')} onSend={resume} autoFocus />}
    </section>
  );
}

function Record({ job }: { job: JobView }): ReactNode {
  return (
    <>
      <Obstacles job={job} />
      <Note tone="plain">{job.report && joined(t(`report.${job.report.kind}`), job.report.text)}</Note>
      <Section title={t('job.task')}>
        <p className="lw-task">{job.task}</p>
      </Section>
      {job.group.length > 1 && <Opinions job={job} />}
      {job.resultText && (
        <Section title={t(job.status === 'completed' ? 'job.result' : 'job.partial')}>
          <Prose text={job.resultText} />
        </Section>
      )}
      <Note tone="plain">{job.shortened && t('job.shortened', { id: job.id })}</Note>
      {job.checks.length > 0 && <Checks job={job} />}
      {job.review && <Reviews review={job.review} />}
      {job.worktree && <Changes job={job} worktree={job.worktree} />}
      {job.change?.summary && <ChangesInPlace job={job} change={job.change} />}
      {job.artifacts.length > 0 && (
        <Section title={t('job.artifacts')}>
          <Artifacts job={job} />
        </Section>
      )}
      <Remarks title={t('job.refusals')} lines={job.denials} />
      <Remarks title={t('job.warnings')} lines={job.warnings} />
      <Section title={t('job.record')}>
        <Facts facts={factsOf(job)} />
        {job.attempts > 0 && (
          <Fold icon={<IconChecklistOutline14 />} title={t('job.attempts')} summary={job.attempts}>
            <Log job={job} />
          </Fold>
        )}
        {job.stderrTail && (
          <Fold icon={<IconApiOutline14 />} title="stderr" summary={firstLine(job.stderrTail)}>
            <Verbatim text={job.stderrTail} />
          </Fold>
        )}
      </Section>
    </>
  );
}

function Remarks({ title, lines }: { title: string; lines: string[] }): ReactNode {
  return (
    lines.length > 0 && (
      <Section title={title}>
        <Note tone="warning">{lines.join('\n')}</Note>
      </Section>
    )
  );
}

function factsOf(job: JobView): [string, ReactNode][] {
  const { costUsd } = job.usage;
  const credits = job.creditsSpent
    ? t('job.credits', { n: number(job.creditsSpent) })
    : job.onCredits && t('job.onCredits');
  const time = (at: number | null): ReactNode => at && moment(at, 'medium');
  const ends = job.budgets.flatMap(({ until }) => until ?? []);
  return [
    [t('fact.lane'), joined(job.lane, job.worker !== job.lane && job.worker)],
    [t('fact.tier'), job.tier && [...job.fallbacks, job.tier].join(' → ')],
    [t('fact.asked'), tuningOf(job)],
    [t('fact.model'), job.actualModel],
    [t('fact.usage'), usageOf(job)],
    [t('fact.cost'), joined(costUsd !== null && t('job.listPrice', { n: costUsd.toFixed(4) }), credits)],
    [t('fact.budget'), joined(...job.budgets.flatMap(({ limits }) => limits))],
    [t('fact.until'), ends.length > 0 && time(Math.min(...ends))],
    [t('fact.after'), job.after.length > 0 && <JobLinks ids={job.after} />],
    [t('fact.reviewOf'), job.reviewOf && <JobLink id={job.reviewOf} />],
    [t('fact.onto'), job.onto && <code>{job.onto}</code>],
    [t('fact.landed'), job.landed && <code>{job.landed}</code>],
    [t('fact.failure'), job.failureKind],
    [t('fact.continues'), job.parentJobId && <JobLink id={job.parentJobId} />],
    [t('fact.thread'), job.sessionId && <code>{job.sessionId}</code>],
    [t('fact.directory'), <code key="cwd">{job.cwd}</code>],
    [t('fact.authority'), t(`authority.${job.authority}`)],
    [t('fact.created'), time(job.createdAt)],
    [t('fact.started'), time(job.startedAt)],
    [t('fact.finished'), time(job.finishedAt)],
  ];
}
