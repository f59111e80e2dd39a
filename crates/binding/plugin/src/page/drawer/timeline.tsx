// What ran when, on which lane.

import { Pill } from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type ReactNode } from 'react';

import type { TimelineEntry } from '../../protocol.ts';
import { useNow, useView } from '../hooks.ts';
import { joined, moment, span, t } from '../text.ts';
import { Empty, Loaded } from '../ui/basics.tsx';
import { standingOf, toneOf } from '../ui/status.tsx';
import { NoJobs } from './jobs.tsx';
import { go } from './position.ts';

const MINUTE = 60_000;
const REACHES = [Infinity, 15 * MINUTE, 60 * MINUTE, 24 * 60 * MINUTE];

export function Timeline(): ReactNode {
  const [reach, setReach] = useState(Infinity);
  return (
    <>
      <div className="lw-toolbar">
        {REACHES.map((choice) => (
          <Pill key={choice} active={choice === reach} aria-pressed={choice === reach} onClick={() => setReach(choice)}>
            {choice === Infinity ? t('timeline.all') : span(choice)}
          </Pill>
        ))}
      </div>
      <div className="lw-scroll">
        <Loaded remote={useView({ type: 'timeline' })}>
          {(spans) => (spans.length ? <Chart spans={spans.toReversed()} reach={reach} /> : <NoJobs />)}
        </Loaded>
      </div>
    </>
  );
}

function Chart({ spans, reach }: { spans: TimelineEntry[]; reach: number }): ReactNode {
  const now = useNow(1000);
  const shown = spans.filter(({ end }) => (end ?? now) > now - reach);
  if (shown.length === 0) return <Empty title={t('timeline.none')} />;
  const isFitted = reach === Infinity;
  const to = isFitted ? Math.max(...shown.map(({ end }) => end ?? now)) : now;
  const from = isFitted ? Math.min(to - 1000, ...shown.map(({ start }) => start)) : now - reach;
  const share = (time: number): string => `${(100 * time) / (to - from)}%`;

  const bar = ({ id, task, start, end, ...progress }: TimelineEntry): ReactNode => {
    const label = joined(id, standingOf(progress), moment(start), span((end ?? now) - start), task);
    const begin = Math.max(start, from);
    return (
      <button
        key={id}
        type="button"
        className="lw-bar"
        data-tone={toneOf(progress)}
        style={{ left: `min(${share(begin - from)}, 100% - 4px)`, width: share((end ?? now) - begin) }}
        title={label}
        aria-label={label}
        onClick={() => go({ job: id })}
      >
        <span>{id}</span>
      </button>
    );
  };
  return (
    <div className="lw-timeline">
      <div className="lw-axis lw-meta">
        {[from, (from + to) / 2, to].map((time, index) => (
          <span key={index}>{moment(time, to - from < 10 * MINUTE ? 'medium' : 'short')}</span>
        ))}
      </div>
      {[...new Map(shown.map(({ lane, label }) => [lane, label ?? lane]))].map(([lane, name]) => (
        <div key={lane} className="lw-swimlane" role="group" aria-label={name}>
          <span className="lw-clip" title={name}>
            {name}
          </span>
          <div>{shown.filter((job) => job.lane === lane).map(bar)}</div>
        </div>
      ))}
    </div>
  );
}
