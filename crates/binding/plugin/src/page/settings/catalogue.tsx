// The models that the products offer, and whether they really answer.

import { useState, type ReactNode } from 'react';

import type { LadderContext, Probe, Route, ModelList } from '../../protocol.ts';
import { Obstacles } from '../drawer/job-parts.tsx';
import { useView, useWork } from '../hooks.ts';
import { act } from '../link.ts';
import { joined, routeOf, t } from '../text.ts';
import { Note, Problem, Section } from '../ui/basics.tsx';
import { Confirm, Small } from '../ui/controls.tsx';
import { JobState, State } from '../ui/status.tsx';

export function Catalogue({ place }: { place: LadderContext }): ReactNode {
  const [scans, setScans] = useState<ModelList[]>();
  const { isBusy, error, run } = useWork();
  const tiers = useView({ type: 'ladder', place }).value?.tiers;
  const tierRoutes = tiers?.filter(({ enabled, route }) => enabled && isOnProduct(route)).map(({ route }) => route);
  const scan = (
    <Small off={isBusy} onClick={() => run(() => act('models', { product: null, fresh: true }).then(setScans))}>
      {t(isBusy ? 'working' : 'catalogue.scan')}
    </Small>
  );
  return (
    <Section title={t('catalogue.title')} hint={t('catalogue.hint')} actions={scan}>
      <Problem error={error} />
      <div className="lw-card">
        <Pinnable key={place.directory} place={place} name={t('catalogue.tiers')} routes={tierRoutes} />
      </div>
      <Note tone="plain">{scans?.length === 0 && t('catalogue.none')}</Note>
      {scans?.map(({ product, models, error: problem }) => (
        <article key={product} className="lw-card" aria-label={product}>
          <h4 className="lw-name">{product}</h4>
          <Note tone="plain">{problem ?? (models.length === 0 && t('catalogue.unlisted'))}</Note>
          {models.map(({ id: model, efforts }) => (
            <Pinnable
              key={model}
              place={place}
              name={model}
              detail={joined(...efforts)}
              routes={(efforts.length > 0 ? efforts : [null]).map((effort) => ({ target: { product }, model, effort }))}
            />
          ))}
        </article>
      ))}
    </Section>
  );
}

function isOnProduct({ target }: Route): boolean {
  return typeof target === 'object' && 'product' in target;
}

interface PinnableProps {
  place: LadderContext;
  name: string;
  detail?: string;
  /** There are none until they are known. */
  routes: Route[] | undefined;
}

/** A model of one product, or the ladder's tiers. The warning names the very routes that are sent. */
function Pinnable({ place, name, detail, routes }: PinnableProps): ReactNode {
  const [asked, setAsked] = useState<Route[]>();
  const [probes, setProbes] = useState<Probe[]>();
  const names = [...new Set(asked?.map(routeOf))];
  return (
    <div className="lw-stack" role="group" aria-label={name}>
      <div className="lw-row">
        <span className="lw-fixed">{name}</span>
        <span className="lw-meta lw-clip lw-grow">{detail}</span>
        <Small off={!routes} onClick={() => (routes?.length ? setAsked(routes) : setProbes([]))}>
          {t('pin')}
        </Small>
      </div>
      {asked && (
        <Confirm
          question={t('pin.warning', { routes: names.join('; '), n: names.length })}
          yes={t('pin.yes')}
          onConfirm={() => act('probeRoutes', { routes: asked, force: false }, place).then(setProbes)}
          onClose={() => setAsked(undefined)}
        />
      )}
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
