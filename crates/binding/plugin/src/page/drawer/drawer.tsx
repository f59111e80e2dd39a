import { IconCloseOutline16 } from '@deepseek-ai/dsh-client-ui-primitives';
import { useEffect, type KeyboardEvent, type ReactNode } from 'react';

import { useCurrentSession, type PageProps, type Session } from '../dsh.ts';
import { useFocus } from '../hooks.ts';
import { useSignal } from '../signal.ts';
import { t } from '../text.ts';
import { Outage } from '../ui/basics.tsx';
import { IconButton } from '../ui/controls.tsx';
import { Children } from './children.tsx';
import { Conversation } from './conversation.tsx';
import { Detail } from './detail.tsx';
import { Jobs } from './jobs.tsx';
import { Lanes } from './lanes.tsx';
import { go, position, TABS, type Position } from './position.ts';
import { Timeline } from './timeline.tsx';

export interface TabProps {
  at: Position;
  session: Session | undefined;
}

const CONTENTS = { lanes: Lanes, jobs: Jobs, conversation: Conversation, children: Children, timeline: Timeline };
const STEPS: Partial<Record<string, number>> = { ArrowRight: 1, ArrowLeft: -1 };

/** While it is closed, it watches nothing. */
export function Drawer(props: PageProps): ReactNode {
  const [at, session] = [useSignal(position), useCurrentSession(props)];
  return at.isOpen && <Panel at={at} session={session} />;
}

function Panel({ at, session }: TabProps): ReactNode {
  const panel = useFocus<HTMLElement>();
  const Content = CONTENTS[at.tab];
  // A click that changes the tab takes its own button away, and the focus with it.
  useEffect(() => {
    if (document.activeElement === document.body) panel.current?.focus();
  }, [at.tab, at.lane, at.until]);
  const escape = (event: KeyboardEvent): void => {
    if (event.key !== 'Escape' || event.nativeEvent.isComposing) return;
    event.stopPropagation();
    go({ isOpen: at.job !== undefined });
  };
  return (
    <aside ref={panel} className="lw lw-drawer" aria-label="Laneway" tabIndex={-1} onKeyDown={escape}>
      <header>
        <div className="lw-row">
          <h2 className="lw-heading lw-grow">Laneway</h2>
          <IconButton label={t('close')} icon={<IconCloseOutline16 />} onClick={() => go({ isOpen: false })} />
        </div>
        <Tabs current={at.tab} />
      </header>
      <Outage />
      <div className="lw-pane" role="tabpanel" aria-label={t(`tab.${at.tab}`)} hidden={at.job !== undefined}>
        <Content at={at} session={session} />
      </div>
      {at.job && <Detail key={at.job} id={at.job} />}
    </aside>
  );
}

function Tabs({ current }: { current: Position['tab'] }): ReactNode {
  const step = ({ key, currentTarget }: KeyboardEvent): void => {
    const by = STEPS[key];
    const next = by && currentTarget.children[(TABS.indexOf(current) + by + TABS.length) % TABS.length];
    if (!(next instanceof HTMLElement)) return;
    next.focus();
    next.click();
  };
  return (
    <div className="lw-tabs" role="tablist" onKeyDown={step}>
      {TABS.map((tab) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === current}
          tabIndex={tab === current ? 0 : -1}
          onClick={() => go({ tab })}
        >
          {t(`tab.${tab}`)}
        </button>
      ))}
    </div>
  );
}
