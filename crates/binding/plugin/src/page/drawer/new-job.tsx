// What a job in a new session can be given besides its task.

import { Pill } from '@deepseek-ai/dsh-client-ui-primitives';
import type { ReactNode } from 'react';

import type { LaneId } from '../../protocol.ts';
import { act } from '../link.ts';
import { joined, t } from '../text.ts';
import { Check, SelectField, TextField } from '../ui/controls.tsx';

export interface NewJob {
  /** Empty for the lane's own. */
  cwd: string;
  check: string;
  worktree: boolean;
  /** The lanes that get the task too. */
  others: LaneId[];
}

export function submitNew(lane: LaneId, text: string, { cwd, check, worktree, others }: NewJob): Promise<unknown> {
  const task = { text, newSession: true, cwd: cwd || null, checks: check.trim() ? [check] : [], worktree };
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
  lanes: LaneId[];
}

export function NewJobFields({ value, onChange, directories, lanes }: FieldsProps): ReactNode {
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
    </div>
  );
}
