// What a job in a new session can be given besides its task.

import type { ReactNode } from 'react';

import type { LaneId } from '../../protocol.ts';
import { act } from '../link.ts';
import { t } from '../text.ts';
import { SelectField } from '../ui/controls.tsx';

export interface NewJob {
  /** Empty for the lane's own. */
  cwd: string;
}

export async function submitNew(lane: LaneId, text: string, { cwd }: NewJob): Promise<void> {
  await act({ type: 'submit', task: { text, lane, newSession: true, cwd: cwd || null } });
}

interface FieldsProps {
  value: NewJob;
  onChange(value: NewJob): void;
  directories: string[];
}

export function NewJobFields({ value, onChange, directories }: FieldsProps): ReactNode {
  const paths = [...new Set([...directories, value.cwd])].filter(Boolean);
  return (
    <div className="lw-fields">
      <SelectField
        label={t('fact.directory')}
        value={value.cwd}
        options={[...paths.map((path) => [path, path] as const), ['', t('compose.ownDirectory')]]}
        onChange={(cwd) => onChange({ ...value, cwd })}
      />
    </div>
  );
}
