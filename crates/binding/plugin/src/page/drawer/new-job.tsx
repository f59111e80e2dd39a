// What a job in a new session can be given besides its task.

import { IconChecklistOutline14, Pill } from '@deepseek-ai/dsh-client-ui-primitives';
import type { ReactNode } from 'react';

import type { LaneId } from '../../protocol.ts';
import { act } from '../link.ts';
import { joined, t } from '../text.ts';
import { Fold } from '../ui/basics.tsx';
import { Check, SelectField, TextField } from '../ui/controls.tsx';

export interface NewJob {
  /** Empty for the lane's own. */
  cwd: string;
  check: string;
  worktree: boolean;
  /** The lanes that get the task too. */
  others: LaneId[];
  /** The ids of the jobs that must succeed first, as typed. */
  after: string;
  review: string;
  onto: string;
  /** Its limits, as typed. */
  budget: string;
  /** A date and time where the person is. */
  until: string;
}

export function blankJob(cwd: string): NewJob {
  return { cwd, check: '', worktree: false, others: [], after: '', review: '', onto: '', budget: '', until: '' };
}

export function submitNew(lane: LaneId, text: string, job: NewJob): Promise<unknown> {
  const { cwd, check, worktree, others, after, review, onto, budget, until } = job;
  const task = {
    text,
    newSession: true,
    cwd: cwd || null,
    checks: check.trim() ? [check] : [],
    worktree,
    after: after.split(/[\s,，]+/).filter(Boolean),
    review: review || null,
    onto: onto.trim() || null,
    // A comma inside a number, as in 1,000, does not start another limit.
    budget: budget.split(/,(?!\d{3})|，/).filter((limit) => limit.trim()),
    until: until ? new Date(until).getTime() : null,
  };
  return others.length ? act('submitEach', { task, lanes: [lane, ...others] }) : act('submit', { ...task, lane });
}

/** A narrow field cuts off a path's end, which is what tells it from the others. */
function nameFirst(path: string): string {
  return joined(path.split(/[\\/]/).at(-1), path);
}

interface FieldsProps {
  value: NewJob;
  onChange(value: NewJob): void;
  directories: string[];
  /** The lanes besides the job's own. */
  lanes: LaneId[];
  reviewers: LaneId[];
}

export function NewJobFields({ value, onChange, directories, lanes, reviewers }: FieldsProps): ReactNode {
  const change = (more: Partial<NewJob>): void => onChange({ ...value, ...more });
  const paths = [...new Set([...directories, value.cwd])].filter(Boolean);
  const other = (lane: LaneId): ReactNode => {
    const isChosen = value.others.includes(lane);
    const others = isChosen ? value.others.filter((id) => id !== lane) : [...value.others, lane];
    return (
      <Pill key={lane} active={isChosen} aria-pressed={isChosen} onClick={() => change({ others })}>
        {lane}
      </Pill>
    );
  };
  return (
    <div className="lw-new-job">
      <div className="lw-fields">
        <SelectField
          label={t('fact.directory')}
          value={value.cwd}
          options={[...paths.map((path) => [path, nameFirst(path)] as const), ['', t('compose.ownDirectory')]]}
          onChange={(cwd) => change({ cwd })}
        />
        <TextField
          label={t('compose.check')}
          hint={t('compose.check.hint')}
          value={value.check}
          onChange={(check) => change({ check })}
        />
      </div>
      <div className="lw-row lw-wrap">
        <Check label={t('compose.worktree')} checked={value.worktree} onChange={(worktree) => change({ worktree })} />
        <span className="lw-grow" />
        {lanes.length > 0 && (
          <div className="lw-row lw-wrap" role="group" aria-label={t('compose.others')}>
            <span className="lw-meta">{t('compose.others')}</span>
            {lanes.map(other)}
          </div>
        )}
      </div>
      <MoreOptions value={value} onChange={change} reviewers={reviewers} />
    </div>
  );
}

interface MoreOptionsProps {
  value: NewJob;
  onChange(more: Partial<NewJob>): void;
  reviewers: LaneId[];
}

function MoreOptions({ value, onChange, reviewers }: MoreOptionsProps): ReactNode {
  const field = (name: 'after' | 'onto' | 'budget'): ReactNode => (
    <TextField
      label={t(`fact.${name}`)}
      hint={t(`compose.${name}.hint`)}
      value={value[name]}
      onChange={(text) => onChange({ [name]: text })}
    />
  );
  const summary = joined(value.after, value.review, value.onto, value.budget, value.until.replace('T', ' '));
  return (
    <Fold icon={<IconChecklistOutline14 />} title={t('compose.more')} summary={summary}>
      <div className="lw-fields">
        {field('after')}
        <SelectField
          label={t('compose.reviewer')}
          value={value.review}
          options={[['', t('compose.noReviewer')], ...reviewers.map((lane) => [lane, lane] as const)]}
          onChange={(review) => onChange({ review })}
        />
        {field('onto')}
        {field('budget')}
        <TextField
          label={t('fact.until')}
          type="datetime-local"
          value={value.until}
          onChange={(until) => onChange({ until })}
          isWide
        />
      </div>
    </Fold>
  );
}
