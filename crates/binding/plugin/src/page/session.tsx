// What the plugin adds around a session: its jobs above the composer, and two pills in its header.

import { Pill } from '@deepseek-ai/dsh-client-ui-primitives';
import type { ReactNode } from 'react';

import type { Caller, SessionJobs } from '../protocol.ts';
import { go, showConversation } from './drawer/position.ts';
import type { SessionProps } from './dsh.ts';
import { useView, useWork } from './hooks.ts';
import { act } from './link.ts';
import { firstLine, t } from './text.ts';
import { Small } from './ui/controls.tsx';
import { Dot, Elapsed, standingOf, toneOf } from './ui/status.tsx';

/** As many as fit beside each other. */
const CHIPS = 3;

export function Dock(props: SessionProps): ReactNode {
  return <Jobs key={props.sessionId} {...props} />;
}

export function HeaderActions(props: SessionProps): ReactNode {
  return <Pills key={props.sessionId} {...props} />;
}

function Jobs(props: SessionProps): ReactNode {
  const { view } = useSessionState(props);
  if (!view?.jobs.length) return null;
  const shown = view.jobs.slice(0, CHIPS);
  return (
    <div className="lw lw-dock" role="group" aria-label={t('dock.label')}>
      <div className="lw-dock-bar">
        <LanesIcon />
        <div className="lw-chips">
          {shown.map((job) => (
            <button
              key={job.id}
              type="button"
              className="lw-chip"
              title={job.task}
              onClick={() => showConversation(job)}
            >
              <Dot tone={toneOf(job)} />
              <span className="lw-clip">
                <b>{job.id}</b> {firstLine(job.task)}
              </span>
              <span className="lw-meta" data-tone={toneOf(job)}>
                {standingOf(job)}
              </span>
              {job.status === 'running' && shown.length === 1 && <Elapsed job={job} />}
            </button>
          ))}
        </div>
        <Small variant="ghost" onClick={() => go({ tab: 'jobs', isOwnOnly: true })}>
          {view.open > 1 ? t('dock.open', { n: view.open }) : t('dock.all')}
        </Small>
      </div>
    </div>
  );
}

function Pills(props: SessionProps): ReactNode {
  const { caller, view, isIncluded } = useSessionState(props);
  const { error, run } = useWork();
  if (!view || !isIncluded) return null;
  const isOn = view.role === 'parent';
  return (
    <span className="lw lw-pills">
      {(isOn || view.role === 'off') && !caller.hasParent && (
        <Pill
          role="switch"
          aria-checked={isOn}
          active={isOn}
          title={error ?? t(isOn ? 'supa.on' : 'supa.off')}
          onClick={() => run(() => act('optInSession', { session: caller, on: !isOn }))}
        >
          <Dot tone={error ? 'error' : isOn ? 'done' : 'quiet'} />
          SupA
        </Pill>
      )}
      <Pill aria-label="Laneway" title={t('drawer.open')} onClick={() => go({})}>
        <LanesIcon />
      </Pill>
    </span>
  );
}

function LanesIcon(): ReactNode {
  return (
    <svg width="14" height="14" stroke="currentColor" strokeWidth="1.4" strokeLinecap="round" aria-hidden>
      <path d="M1.5 3h7M5 7h7.5M3 11h6" />
    </svg>
  );
}

interface SessionState {
  caller: Caller;
  view: SessionJobs | undefined;
  isIncluded: boolean;
}

function useSessionState({ sessionId: id, useSessions }: SessionProps): SessionState {
  const { cwd: directory, agentPreset: preset, origin } = useSessions(({ byId }) => byId[id]) ?? {};
  const hasParent = origin === 'subagent';
  // Nothing that the page does in a session's name needs more authority.
  const caller: Caller = {
    session: id,
    workspace: directory ?? '',
    authority: 'read-only',
    preset: preset ?? null,
    hasParent,
  };
  const view = useView({ type: 'session', caller }).value;
  return { caller, view, isIncluded: view?.isInScope === true };
}
