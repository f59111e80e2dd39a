import { IconSendOutline14, Pill } from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type KeyboardEvent, type ReactNode } from 'react';

import type { JobView, LaneId, LaneView } from '../../protocol.ts';
import { useWork } from '../hooks.ts';
import { act } from '../link.ts';
import { t } from '../text.ts';
import { Problem } from '../ui/basics.tsx';
import { NewJobFields, blankJob, submitNew } from './new-job.tsx';
import { showConversation } from './position.ts';

type Mode = 'steer' | 'reply' | 'new';

interface ComposerProps {
  lane: LaneId;
  lanes: LaneView[];
  /** The jobs on show, oldest first. */
  jobs: JobView[];
  workspace: string | undefined;
  onSent(): void;
}

export function Composer({ lane, lanes, jobs, workspace, onSent }: ComposerProps): ReactNode {
  const [running, last] = [jobs.find(({ status }) => status === 'running'), jobs.at(-1)];
  const [chosen, choose] = useState<Mode>();
  const [options, setOptions] = useState(blankJob(workspace ?? ''));
  const offered = { steer: running, reply: last, new: lanes.find(({ id }) => id === lane) };
  const modes = (['steer', 'reply', 'new'] as const).filter((name) => offered[name]);
  const mode = modes.find((name) => name === chosen) ?? modes[0];
  if (!mode) return null;
  // While a question is open, a steering message is its answer.
  const wordFor = (name: Mode): Mode | 'answer' => (name === 'steer' && running?.question ? 'answer' : name);

  const send = async (text: string): Promise<void> => {
    if (mode === 'steer' && running) return void (await act('steer', { job: running.id, text }));
    if (mode === 'reply' && last) await act('submit', { text, continues: last.id });
    else await submitNew(lane, text, options);
    choose(undefined);
    showConversation({ lane });
  };
  const directories = [workspace, last?.cwd].filter((directory) => directory !== undefined);
  const all = lanes.map(({ id }) => id);
  const others = all.filter((id) => id !== lane);
  const fields = mode === 'new' && (
    <NewJobFields value={options} onChange={setOptions} directories={directories} lanes={others} reviewers={all} />
  );
  return (
    // What the person has begun to write keeps its meaning when a job starts meanwhile.
    <MessageBox
      hint={t(`compose.${wordFor(mode)}.hint`)}
      onSend={(text) => send(text).then(onSent)}
      onType={() => choose(mode)}
      fields={fields}
    >
      {modes.map((name) => (
        <Pill key={name} active={name === mode} aria-pressed={name === mode} onClick={() => choose(name)}>
          {t(`compose.${wordFor(name)}`)}
        </Pill>
      ))}
    </MessageBox>
  );
}

interface MessageBoxProps {
  hint: string;
  onSend(text: string): Promise<unknown>;
  onType?(): void;
  autoFocus?: boolean;
  fields?: ReactNode;
  children?: ReactNode;
}

/** Enter sends, and Shift with it starts a line. A message that is refused stays. */
export function MessageBox({ hint, onSend, onType, autoFocus, fields, children }: MessageBoxProps): ReactNode {
  const [text, setText] = useState('');
  const { isBusy, error, run } = useWork();
  const isOff = isBusy || !text.trim();
  const send = (): void => {
    if (!isOff) run(() => onSend(text).then(() => setText('')));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    // Safari ends an input method's composition before it tells of the key that did so.
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    send();
  };
  return (
    <div className="lw-composer">
      <Problem error={error} />
      <textarea
        aria-label={t('compose.message')}
        placeholder={hint}
        rows={2}
        value={text}
        readOnly={isBusy}
        autoFocus={autoFocus}
        onKeyDown={onKeyDown}
        onChange={({ target }) => (setText(target.value), onType?.())}
      />
      {fields}
      <div className="lw-row">
        {children}
        <button type="button" className="lw-send" aria-label={t('compose.send')} aria-disabled={isOff} onClick={send}>
          <IconSendOutline14 />
        </button>
      </div>
    </div>
  );
}
