import type { ReactNode } from 'react';

import type { LaneView } from '../../protocol.ts';
import { useView } from '../hooks.ts';
import { t, tuningOf } from '../text.ts';
import { Empty, Facts, Loaded, Note, Tag } from '../ui/basics.tsx';
import { Small } from '../ui/controls.tsx';
import { LaneStanding } from '../ui/status.tsx';
import { JobLink } from './job-parts.tsx';
import { showConversation } from './position.ts';

export function Lanes(): ReactNode {
  return (
    <div className="lw-scroll lw-stack">
      <Loaded remote={useView({ type: 'lanes' })}>
        {(lanes) => (lanes.length ? lanes.map((lane) => <Card key={lane.id} lane={lane} />) : <NoLanes />)}
      </Loaded>
    </div>
  );
}

export function NoLanes(): ReactNode {
  return <Empty title={t('lanes.none')} hint={t('lanes.none.hint')} />;
}

function Card({ lane }: { lane: LaneView }): ReactNode {
  const job = lane.running ?? lane.lastJobId;
  return (
    <article className="lw-card" aria-label={lane.id}>
      <div className="lw-row">
        <h3 className="lw-name lw-clip">{lane.id}</h3>
        {lane.worker !== lane.id && <Tag>{lane.worker}</Tag>}
        <LaneStanding state={lane.state} />
        <span className="lw-grow" />
        <Small onClick={() => showConversation({ lane: lane.id })}>{t('tab.conversation')}</Small>
      </div>
      {lane.role && <p className="lw-secondary">{lane.role}</p>}
      <Note tone="error">{lane.lastError}</Note>
      <Facts
        facts={[
          [t('fact.asked'), tuningOf(lane)],
          [t('fact.lastUsed'), lane.lastModel],
          [t(lane.running ? 'status.running' : 'fact.lastJob'), job && <JobLink id={job} />],
          [t('fact.queue'), lane.queued ? t('lanes.queued', { n: lane.queued }) : t('lanes.unqueued')],
          [t('fact.thread'), lane.sessionId && <code>{lane.sessionId}</code>],
          [t('fact.directory'), lane.cwd && <code>{lane.cwd}</code>],
        ]}
      />
    </article>
  );
}
