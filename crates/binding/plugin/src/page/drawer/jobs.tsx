import { IconChevronLeftOutline14, IconChevronRightOutline14, Pill } from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type ReactNode } from 'react';

import type { Filter, JobId, JobView, Status } from '../../protocol.ts';
import { useView } from '../hooks.ts';
import { firstLine, joined, moment, t } from '../text.ts';
import { Empty, Loaded } from '../ui/basics.tsx';
import { IconButton, Select } from '../ui/controls.tsx';
import { Dot, Elapsed, standingOf, toneOf, TONES } from '../ui/status.tsx';
import type { TabProps } from './drawer.tsx';
import { go } from './position.ts';

const STATUSES = Object.keys(TONES) as Status[];

export function Jobs({ at, session }: TabProps): ReactNode {
  const [[lane, status], setChosen] = useState(['', '']);
  const lanes = useView({ type: 'lanes' }).value ?? [];
  const owner = (at.isOwnOnly && session?.id) || null;
  const filter = { lane: lane || null, status: STATUSES.find((known) => known === status) ?? null, owner };
  return (
    <>
      <div className="lw-toolbar">
        <Select
          label={t('fact.lane')}
          value={lane}
          options={[['', t('jobs.anyLane')], ...lanes.map(({ id }) => [id, id] as const)]}
          onChange={(chosen) => setChosen([chosen, status])}
        />
        <Select
          label={t('fact.status')}
          value={status}
          options={[['', t('jobs.anyStatus')], ...STATUSES.map((name) => [name, t(`status.${name}`)] as const)]}
          onChange={(chosen) => setChosen([lane, chosen])}
        />
        {session && (
          <Pill active={at.isOwnOnly} aria-pressed={at.isOwnOnly} onClick={() => go({ isOwnOnly: !at.isOwnOnly })}>
            {t('jobs.own')}
          </Pill>
        )}
      </div>
      <Pages key={JSON.stringify(filter)} filter={filter} />
    </>
  );
}

function Pages({ filter }: { filter: Partial<Filter> }): ReactNode {
  // The last job of each page before this one.
  const [ends, setEnds] = useState<JobId[]>([]);
  const page = useView({ type: 'jobs', filter: { ...filter, before: ends.at(-1) ?? null } });
  const last = page.value?.more ? page.value.jobs.at(-1)?.id : undefined;
  const isFiltered = Object.values(filter).some(Boolean);
  const empty = isFiltered ? <Empty title={t('jobs.noMatch')} /> : <NoJobs />;
  return (
    <>
      <div key={ends.length} className="lw-scroll">
        <Loaded remote={page}>
          {({ jobs }) => (jobs.length ? jobs.map((job) => <Row key={job.id} job={job} />) : empty)}
        </Loaded>
      </div>
      {(last || ends.length > 0) && (
        <nav className="lw-pager" aria-label={t('jobs.pages')}>
          <IconButton
            label={t('jobs.newer')}
            icon={<IconChevronLeftOutline14 />}
            off={ends.length === 0}
            onClick={() => setEnds(ends.slice(0, -1))}
          />
          <span className="lw-meta">{t('jobs.page', { n: ends.length + 1 })}</span>
          <IconButton
            label={t('jobs.older')}
            icon={<IconChevronRightOutline14 />}
            off={!last || ends.includes(last)}
            onClick={() => last && setEnds([...ends, last])}
          />
        </nav>
      )}
    </>
  );
}

export function NoJobs(): ReactNode {
  return <Empty title={t('jobs.none')} hint={t('jobs.none.hint')} />;
}

function Row({ job }: { job: JobView }): ReactNode {
  return (
    <button type="button" className="lw-job" onClick={() => go({ job: job.id })}>
      <Dot tone={toneOf(job)} />
      <span className="lw-clip">{firstLine(job.task)}</span>
      <span className="lw-meta" data-tone={toneOf(job)}>
        {standingOf(job)}
      </span>
      <span className="lw-meta lw-clip">{joined(job.id, job.lane, job.actualModel, moment(job.createdAt))}</span>
      <Elapsed job={job} />
    </button>
  );
}
