// A lane's jobs in order, as the turns of one conversation.

import { useEffect, useRef, useState, type ReactNode } from 'react';

import type { JobId, JobView, LaneId, LaneView } from '../../protocol.ts';
import { useView, useWork } from '../hooks.ts';
import { act } from '../link.ts';
import { joined, moment, t, tuningOf } from '../text.ts';
import { Empty, Loaded, Problem, Prose } from '../ui/basics.tsx';
import { Select, Small } from '../ui/controls.tsx';
import { Elapsed, JobState, LaneStanding } from '../ui/status.tsx';
import { Composer } from './composer.tsx';
import type { TabProps } from './drawer.tsx';
import { Artifacts, JobLink, Obstacles } from './job-parts.tsx';
import { NoLanes } from './lanes.tsx';
import { Log } from './log.tsx';
import { go, position, showConversation } from './position.ts';

/** How many jobs are shown at first, and added each time. */
const TURNS = 4;

export function Conversation({ at, session }: TabProps): ReactNode {
  const remote = useView({ type: 'lanes' });
  const lanes = remote.value ?? [];
  // It is chosen once, so that it does not change under the reader.
  const [first, setFirst] = useState<LaneId>();
  if (!first && lanes[0]) setFirst(busiest(lanes)?.id);
  const id = at.lane ?? first;
  if (!id) {
    return (
      <div className="lw-scroll">
        <Loaded remote={remote}>{() => <NoLanes />}</Loaded>
      </div>
    );
  }
  const lane = lanes.find((known) => known.id === id);
  return (
    <>
      <div className="lw-toolbar">
        <Select
          label={t('fact.lane')}
          value={id}
          options={[...new Set([...lanes.map((known) => known.id), id])].map((name) => [name, name])}
          onChange={(chosen) => showConversation({ lane: chosen })}
        />
        {lane && <LaneStanding state={lane.state} />}
        {lane && <span className="lw-meta lw-clip">{joined(lane.worker !== id && lane.worker, tuningOf(lane))}</span>}
      </div>
      <Turns key={id} lane={id} lanes={lanes} until={at.until} workspace={session?.cwd} />
    </>
  );
}

interface TurnsProps {
  lane: LaneId;
  lanes: LaneView[];
  until: JobId | undefined;
  workspace: string | undefined;
}

function Turns({ lane, lanes, until, workspace }: TurnsProps): ReactNode {
  const [limit, setLimit] = useState(TURNS);
  const newest = useView({ type: 'jobs', filter: { lane, limit: 1 } }).value?.jobs[0];
  const before = until ? `ext-${numberOf(until) + 1}` : null;
  const page = useView({ type: 'jobs', filter: { lane, limit, before } });
  const jobs = page.value?.jobs.toReversed() ?? [];
  const scroller = useRef<HTMLDivElement>(null);
  // It is laid out from the bottom.
  const scrollToEnd = (): void => void scroller.current?.scrollTo(0, 0);
  useEffect(scrollToEnd, [until]);
  // Whoever has come for the newest job sees those that follow it too.
  useEffect(() => {
    if (until && until === newest?.id) position.set({ ...position.get(), until: undefined });
  }, [until, newest?.id]);
  return (
    <>
      <div ref={scroller} className="lw-scroll lw-turns" role="log">
        <div className="lw-stack lw-roomy">
          {page.value?.more && jobs.length === limit && (
            <Small className="lw-centered" onClick={() => setLimit(limit + TURNS)}>
              {t('turns.earlier')}
            </Small>
          )}
          <Loaded remote={page}>
            {() => jobs.length === 0 && <Empty title={t('turns.none')} hint={t('turns.none.hint')} />}
          </Loaded>
          {jobs.map((job, index) => (
            <Turn key={job.id} job={job} previous={jobs.slice(0, index).findLast(({ sessionId }) => sessionId)} />
          ))}
          {until && newest && newest.id !== until && (
            <Small className="lw-centered" onClick={() => showConversation({ lane })}>
              {t('turns.newest')}
            </Small>
          )}
        </div>
      </div>
      {page.value && <Composer lane={lane} lanes={lanes} jobs={jobs} workspace={workspace} onSent={scrollToEnd} />}
    </>
  );
}

function Turn({ job, previous }: { job: JobView; previous: JobView | undefined }): ReactNode {
  const { isBusy, error, run } = useWork();
  const { task, resultText } = useView(job.shortened ? { type: 'job', job: job.id } : undefined).value ?? job;
  const isElsewhere = previous && job.sessionId && job.sessionId !== previous.sessionId;
  return (
    <article className="lw-stack" aria-label={job.id}>
      {isElsewhere && <p className="lw-divider">{t(job.newSession ? 'compose.new' : 'turns.otherThread')}</p>}
      <p className="lw-bubble">{task}</p>
      <Log job={job} otherwise={resultText && <Prose text={resultText} />} />
      <Artifacts job={job} />
      <Obstacles job={job} />
      <Problem error={error} />
      <div className="lw-row lw-turn-end">
        <JobState job={job} />
        <Elapsed job={job} />
        <JobLink id={job.id} />
        <span className="lw-meta lw-clip lw-grow">{joined(job.actualModel, moment(job.createdAt))}</span>
        {job.worktree?.state === 'open' && job.worktree.summary && (
          <Small onClick={() => go({ job: job.id })}>{t('changes.review')}</Small>
        )}
        {!job.ended && (
          <Small off={isBusy} onClick={() => run(() => act('cancel', { job: job.id }))}>
            {t('job.cancel')}
          </Small>
        )}
      </div>
    </article>
  );
}

/** The lane that has started a job last. */
function busiest(lanes: LaneView[]): LaneView | undefined {
  return lanes.toSorted((a, b) => numberOf(b.lastJobId) - numberOf(a.lastJobId))[0];
}

function numberOf(job: JobId | null): number {
  return Number(job?.replace('ext-', '') ?? 0);
}
