// How jobs, lanes and plans stand.

import { StateDot } from '@deepseek-ai/dsh-client-ui-primitives';
import type { ReactNode } from 'react';

import type { JobView, LaneState, QuotaReading, Status, Verdict } from '../../protocol.ts';
import { useNow } from '../hooks.ts';
import { joined, moment, number, span, t } from '../text.ts';

export type Tone = 'done' | 'warning' | 'ongoing' | 'error' | 'quiet';

export const TONES: Record<Status, Tone> = {
  queued: 'quiet',
  running: 'ongoing',
  held: 'warning',
  waiting: 'warning',
  completed: 'done',
  failed: 'error',
  blocked: 'error',
  retryable: 'error',
  canceled: 'quiet',
};

const VERDICT_TONES: Record<Verdict, Tone> = {
  unchecked: 'done',
  verified: 'done',
  refuted: 'error',
  stale: 'warning',
};

const LANE_TONES: Partial<Record<LaneState, Tone>> = { idle: 'quiet', ready: 'done', busy: 'ongoing' };

export function Dot({ tone }: { tone: Tone }): ReactNode {
  return tone === 'quiet' ? <span className="lw-quiet-dot" aria-hidden /> : <StateDot state={tone} />;
}

export function State({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="lw-state" data-tone={tone}>
      <Dot tone={tone} />
      {children}
    </span>
  );
}

export function JobState({ job }: { job: JobView }): ReactNode {
  return <State tone={toneOf(job)}>{standingOf(job)}</State>;
}

type Progress = Pick<JobView, 'status' | 'verdict' | 'blockers'> &
  Partial<Pick<JobView, 'question' | 'failureKind' | 'shortfall'>>;

/** Whether a job would look like a success, if its worker had not said otherwise. */
function isBlockedSuccess({ status, verdict, blockers }: Progress): boolean {
  return Boolean(blockers) && status === 'completed' && VERDICT_TONES[verdict] === 'done';
}

export function toneOf(job: Progress): Tone {
  const { status, verdict, question, failureKind } = job;
  if (question || failureKind === 'cannot-check' || isBlockedSuccess(job) || job.shortfall) return 'warning';
  return status === 'completed' ? VERDICT_TONES[verdict] : TONES[status];
}

export function standingOf(job: Progress): string {
  const { status, verdict, question } = job;
  if (question) return t('status.asking');
  if (isBlockedSuccess(job)) return t('status.blockers');
  if (job.shortfall) return t('status.shortfall');
  return t(status === 'completed' && verdict !== 'unchecked' ? `verdict.${verdict}` : `status.${status}`);
}

export function LaneStanding({ state }: { state: LaneState }): ReactNode {
  return <State tone={LANE_TONES[state] ?? 'error'}>{t(`lane.${state}`)}</State>;
}

/** How long a job has taken, counting up while it goes on. */
export function Elapsed({ job: { startedAt, finishedAt } }: { job: JobView }): ReactNode {
  const now = useNow(startedAt && !finishedAt ? 1000 : undefined);
  return startedAt && <span className="lw-meta">{span((finishedAt ?? now) - startedAt)}</span>;
}

/** A plan's windows, with the reading's age. Those from `warnAt` percent on stand out. */
export function Meters({ reading, warnAt }: { reading: QuotaReading; warnAt: number }): ReactNode {
  const now = useNow(1000);
  const { available, balance } = reading.credits;
  const credits = balance === null ? t('quota.credits') : t('quota.balance', { n: number(balance) });
  const charges = (reading.charges ?? [])
    .filter(({ onCredits }) => onCredits)
    .map(({ model }) => t('quota.charge', { model }));
  return (
    <div className="lw-meters">
      {reading.windows.map(({ minutes, usedPercent, resetsAt, model }) => {
        const label = joined(t('quota.window', { span: span(minutes * 60_000) }), model);
        const used = Math.round(usedPercent);
        const tone = used >= 100 ? 'error' : used >= warnAt ? 'warning' : 'ongoing';
        return (
          <div key={label} className="lw-meter">
            <span>{label}</span>
            <span className="lw-figure">{t('quota.used', { n: used })}</span>
            <div className="lw-track" role="meter" aria-label={label} aria-valuenow={used}>
              <div data-tone={tone} style={{ width: `${Math.min(used, 100)}%` }} />
            </div>
            {resetsAt && (
              <span className="lw-hint">
                {t('quota.resets', { span: span(resetsAt - now), time: moment(resetsAt) })}
              </span>
            )}
          </div>
        );
      })}
      <p className="lw-hint">
        {joined(t('quota.age', { span: span(now - reading.at) }), available && credits, ...charges)}
      </p>
    </div>
  );
}
