// The models that the products offer, and whether they really answer.

import { useState, type ReactNode } from 'react';

import type { Place, Probe, ProductModel, Scan } from '../../protocol.ts';
import { Obstacles } from '../drawer/job-parts.tsx';
import { useView, useWork } from '../hooks.ts';
import { act } from '../link.ts';
import { joined, t } from '../text.ts';
import { Note, Problem, Section } from '../ui/basics.tsx';
import { Confirm, Small } from '../ui/controls.tsx';
import { JobState, State } from '../ui/status.tsx';

export function Catalogue({ place }: { place: Place }): ReactNode {
  const [scans, setScans] = useState<Scan[]>();
  const { isBusy, error, run } = useWork();
  const scan = (
    <Small off={isBusy} onClick={() => run(() => act({ type: 'scan' }).then(setScans))}>
      {t(isBusy ? 'working' : 'catalogue.scan')}
    </Small>
  );
  return (
    <Section title={t('catalogue.title')} hint={t('catalogue.hint')} actions={scan}>
      <Problem error={error} />
      <div className="lw-card">
        <Pinnable place={place} />
      </div>
      <Note tone="plain">{scans?.length === 0 && t('catalogue.none')}</Note>
      {scans?.map(({ product, models, error: problem }) => (
        <article key={product} className="lw-card" aria-label={product}>
          <h4 className="lw-name">{product}</h4>
          <Note tone="plain">{problem ?? (models.length === 0 && t('catalogue.unlisted'))}</Note>
          {models.map((model) => (
            <Pinnable key={model.id} place={place} model={model} />
          ))}
        </article>
      ))}
    </Section>
  );
}

/** A model, or without one the ladder's tiers. */
function Pinnable({ place, model }: { place: Place; model?: ProductModel }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const [probes, setProbes] = useState<Probe[]>();
  const name = model?.id ?? t('catalogue.tiers');
  const question = model ? t('pin.model', { model: name, n: model.efforts.length || 1 }) : t('pin.tiers');
  const pin = (): Promise<void> => act({ type: 'pin', place, model: model?.id ?? null }).then(setProbes);
  return (
    <div className="lw-stack" role="group" aria-label={name}>
      <div className="lw-row">
        <span className="lw-fixed">{name}</span>
        <span className="lw-meta lw-clip lw-grow">{joined(...(model?.efforts ?? []))}</span>
        <Small onClick={() => setAsking(true)}>{t('pin')}</Small>
      </div>
      {isAsking && <Confirm question={question} yes={t('pin.yes')} onConfirm={pin} onClose={() => setAsking(false)} />}
      <Note tone="plain">{probes?.length === 0 && t('pin.nothing')}</Note>
      {probes?.map((probe) => (
        <ProbeResult key={probe.route} probe={probe} />
      ))}
    </div>
  );
}

export function ProbeResult({ probe: { route, ok, job, text } }: { probe: Probe }): ReactNode {
  if (ok === null && job) return <HeldProbe route={route} id={job} />;
  return (
    <div className="lw-row" role="status">
      <State tone={ok ? 'done' : 'error'}>{t(ok ? 'pin.works' : 'pin.fails')}</State>
      <span className="lw-hint">{joined(route, !ok && text)}</span>
    </div>
  );
}

/** A call that the quota gate has stopped is a job like any other, and can be allowed here. */
function HeldProbe({ route, id }: { route: string; id: string }): ReactNode {
  const job = useView({ type: 'job', job: id }).value;
  return (
    job && (
      <>
        <div className="lw-row" role="status">
          <JobState job={job} />
          <span className="lw-hint">{joined(route, id)}</span>
        </div>
        <Obstacles job={job} />
      </>
    )
  );
}
