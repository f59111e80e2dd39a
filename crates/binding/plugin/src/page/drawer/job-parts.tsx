// Parts of a job that both its details and its conversation show.

import { IconPaperclipOutline16 } from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type CSSProperties, type ReactNode } from 'react';

import type { WorkerQuestion, Consent, JobId, JobView } from '../../protocol.ts';
import { fileName, imageType } from '../../web/wire.ts';
import { useWork } from '../hooks.ts';
import { act, artifactUrl } from '../link.ts';
import { moment, t } from '../text.ts';
import { Note, Problem, Prose } from '../ui/basics.tsx';
import { Small } from '../ui/controls.tsx';
import { Meters } from '../ui/status.tsx';
import { go } from './position.ts';

export function JobLink({ id }: { id: JobId }): ReactNode {
  return (
    <button type="button" className="lw-link" onClick={() => go({ job: id })}>
      {id}
    </button>
  );
}

export function JobLinks({ ids }: { ids: JobId[] }): ReactNode {
  return (
    <span className="lw-row lw-wrap">
      {ids.map((id) => (
        <JobLink key={id} id={id} />
      ))}
    </span>
  );
}

/** What keeps a job from going on or made it fail, and what a person can do about that. */
export function Obstacles({ job }: { job: JobView }): ReactNode {
  if (job.question) return <Question {...job.question} />;
  const isHeldUp = job.status === 'held' || job.status === 'waiting';
  return (
    <>
      {isHeldUp ? <Hold key={`${job.id} ${job.worker}`} job={job} /> : <Note tone="plain">{job.note}</Note>}
      <Note tone={job.failureKind === 'cannot-check' ? 'warning' : 'error'}>{job.lastError}</Note>
      <Note tone="warning">{job.shortfall && t('job.shortfall', { reason: job.shortfall })}</Note>
      {job.blockers && <Blockers text={job.blockers} />}
    </>
  );
}

function Blockers({ text }: { text: string }): ReactNode {
  return (
    <div className="lw-callout" role="group" aria-label={t('job.blockers')}>
      <p className="lw-name">{t('job.blockers')}</p>
      <Prose text={text} />
    </div>
  );
}

function Question({ text, until }: WorkerQuestion): ReactNode {
  return (
    <div className="lw-callout" role="group" aria-label={t('question.title')}>
      <p className="lw-name">{t('question.title')}</p>
      <Prose text={text} />
      <p className="lw-hint">{t('question.until', { time: moment(until) })}</p>
    </div>
  );
}

/** A consent that has been given leaves a gap, so that no other moves to where the person has just clicked. */
function Hold({ job }: { job: JobView }): ReactNode {
  const { isBusy, error, run } = useWork();
  const [shown, setShown] = useState(job.needs);
  const added = job.needs.filter((need) => !shown.includes(need));
  if (added.length > 0) setShown([...shown, ...added]);
  const styleOf = (need: Consent): CSSProperties => (job.needs.includes(need) ? {} : { visibility: 'hidden' });
  const approve = (...consents: Consent[]): void => run(() => act('approve', { job: job.id, consents }));
  const title = job.resumesAt ? t('hold.waiting', { time: moment(job.resumesAt) }) : t('hold.title');
  return (
    <div className="lw-callout" role="group" aria-label={title}>
      <p className="lw-name">{title}</p>
      {shown.map((need) => (
        <p key={need} className="lw-secondary" style={styleOf(need)}>
          {t(`hold.${need}`, { directory: job.cwd, product: job.worker })}
        </p>
      ))}
      {job.needs.includes('budget') ? (
        <p className="lw-hint">{job.note}</p>
      ) : (
        job.quota && <Meters reading={job.quota} warnAt={100} />
      )}
      <Problem error={error} />
      <div className="lw-row lw-wrap">
        {shown.map((need) => (
          <Small key={need} variant="primary" style={styleOf(need)} off={isBusy} onClick={() => approve(need)}>
            {t(`allow.${need}`)}
          </Small>
        ))}
        {job.status === 'waiting' && (
          <Small off={isBusy} onClick={() => approve()}>
            {t('hold.now')}
          </Small>
        )}
      </div>
    </div>
  );
}

export function Artifacts({ job }: { job: JobView }): ReactNode {
  return (
    job.artifacts.length > 0 && (
      <div className="lw-artifacts">
        {job.artifacts.map((path) => (
          <Artifact key={path} url={artifactUrl(job.id, path)} path={path} />
        ))}
      </div>
    )
  );
}

function Artifact({ url, path }: { url: string; path: string }): ReactNode {
  const [isImage, setImage] = useState(imageType(path) !== undefined);
  return (
    <a href={url} target="_blank" rel="noreferrer" title={path} className={isImage ? 'lw-image' : 'lw-file'}>
      {isImage ? (
        <img src={url} alt={fileName(path)} loading="lazy" onError={() => setImage(false)} />
      ) : (
        <IconPaperclipOutline16 size={14} />
      )}
      <span className="lw-clip" aria-hidden={isImage}>
        {fileName(path)}
      </span>
    </a>
  );
}
