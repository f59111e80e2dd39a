// The open session and its children. A child cannot spawn, so the tree has two levels.

import { IconBranchOutline16, IconListPenOutline16 } from '@deepseek-ai/dsh-client-ui-primitives';
import type { ReactNode } from 'react';

import type { ChildCard } from '../../protocol.ts';
import type { Session } from '../dsh.ts';
import { useView } from '../hooks.ts';
import { firstLine, joined, t } from '../text.ts';
import { Empty, Facts, Fold, Loaded, Tag } from '../ui/basics.tsx';
import { Small } from '../ui/controls.tsx';
import { Elapsed, JobState } from '../ui/status.tsx';
import type { TabProps } from './drawer.tsx';
import { JobLink, Obstacles } from './job-parts.tsx';
import { showConversation } from './position.ts';

export function Children({ session }: TabProps): ReactNode {
  return <div className="lw-scroll">{session ? <Tree key={session.id} session={session} /> : <NoChildren />}</div>;
}

function NoChildren(): ReactNode {
  return <Empty title={t('children.none')} hint={t('children.none.hint')} />;
}

function Tree({ session }: { session: Session }): ReactNode {
  return (
    <Loaded remote={useView({ type: 'children', session: session.id })}>
      {({ children, total }) =>
        total === 0 ? (
          <NoChildren />
        ) : (
          <>
            <div className="lw-row">
              <IconBranchOutline16 />
              <h3 className="lw-name lw-clip">{session.displayTitle}</h3>
              <span className="lw-meta">
                {t(total > children.length ? 'children.some' : 'children.count', { n: children.length, total })}
              </span>
            </div>
            <ul className="lw-tree">
              {children.map((child) => (
                <li key={child.job.lane}>
                  <Child {...child} />
                </li>
              ))}
            </ul>
          </>
        )
      }
    </Loaded>
  );
}

function Child({ label, job, reports, pending }: ChildCard): ReactNode {
  return (
    <article className="lw-card" aria-label={label}>
      <div className="lw-row">
        <h4 className="lw-name lw-clip">{label}</h4>
        <JobState job={job} />
        <Elapsed job={job} />
        <span className="lw-grow" />
        <Small onClick={() => showConversation({ lane: job.lane })}>{t('tab.conversation')}</Small>
      </div>
      <Obstacles job={job} />
      <Facts
        facts={[
          [t('fact.tier'), job.tier && joined(job.tier, job.actualModel ?? job.model, job.effort)],
          [t('fact.fallbacks'), job.fallbacks.length > 0 && job.fallbacks.map((tier) => <Tag key={tier}>{tier}</Tag>)],
          [t('fact.lastJob'), <JobLink key="job" id={job.id} />],
          [t('fact.pending'), String(pending)],
        ]}
      />
      {reports.map(({ seq, kind, text }) => (
        <Fold
          key={seq}
          icon={<IconListPenOutline16 size={14} />}
          title={t(`report.${kind}`)}
          summary={firstLine(text).replaceAll('`', '')}
        >
          <p className="lw-plain lw-secondary">{text}</p>
        </Fold>
      ))}
    </article>
  );
}
