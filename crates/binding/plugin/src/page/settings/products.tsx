import { IconApiOutline14 } from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type ReactNode } from 'react';

import type { ProductStatus, ProductCard, ConfigView } from '../../protocol.ts';
import { useAnswer } from '../hooks.ts';
import { act } from '../link.ts';
import { joined, t } from '../text.ts';
import { Fold, Loaded, Note, Section, Tag } from '../ui/basics.tsx';
import { Small } from '../ui/controls.tsx';
import { Meters, State } from '../ui/status.tsx';

export function Products({ products }: { products: ProductCard[] }): ReactNode {
  const [round, setRound] = useState(0);
  const statuses = useAnswer(() => act('doctor', {}), round);
  const card = (status: ProductStatus): ReactNode => (
    <Product key={status.product} label={labelOf(products, status.product)} status={status} />
  );
  const list = (all: ProductStatus[]): ReactNode => {
    const isMissing = ({ path, problems }: ProductStatus): boolean => !path && problems.length > 0;
    const [present, missing] = [all.filter((status) => !isMissing(status)), all.filter(isMissing)];
    const names = missing.map(({ product }) => labelOf(products, product)).join(', ');
    return (
      <>
        {present.map(card)}
        {missing.length > 0 && (
          <Fold icon={<IconApiOutline14 />} title={t('lane.cli-missing')} summary={names}>
            {missing.map(card)}
          </Fold>
        )}
      </>
    );
  };
  const again = <Small onClick={() => setRound(round + 1)}>{t('products.again')}</Small>;
  return (
    <Section title={t('products.title')} actions={again}>
      <Loaded remote={statuses}>{list}</Loaded>
    </Section>
  );
}

function Product({ label, status }: { label: string; status: ProductStatus }): ReactNode {
  const { product, path, version, signedIn, confined, problems } = status;
  const trouble = !path ? t('lane.cli-missing') : signedIn === false ? t('lane.needs-login') : t('products.attention');
  return (
    <article className="lw-card" aria-label={label}>
      <div>
        <div className="lw-row">
          <h4 className="lw-name lw-clip">{label}</h4>
          {label !== product && <Tag>{product}</Tag>}
          <span className="lw-grow" />
          <State tone={problems.length === 0 ? 'done' : path ? 'warning' : 'quiet'}>
            {problems.length === 0 ? t('lane.ready') : trouble}
          </State>
        </div>
        <p className="lw-hint" title={path ?? undefined}>
          {joined(
            version,
            signedIn && t('products.signedIn'),
            path && t(confined ? 'products.confined' : 'products.open'),
          )}
        </p>
      </div>
      <Note tone={path ? 'warning' : 'plain'}>{problems.join('\n')}</Note>
    </article>
  );
}

export function Quota({ setup: { plans, products, warnAtPercent } }: { setup: ConfigView }): ReactNode {
  const gate = warnAtPercent === null ? t('quota.ungated') : t('quota.gate', { n: warnAtPercent });
  return (
    <Section title={t('quota.title')} hint={gate}>
      {plans.length === 0 && <Note tone="plain">{t('quota.none')}</Note>}
      {plans.map(({ product, lane, reading }) => (
        <div key={`${product}/${lane}`} className="lw-card">
          <h4 className="lw-name">{joined(labelOf(products, product), lane)}</h4>
          <Meters reading={reading} warnAt={warnAtPercent ?? 100} />
        </div>
      ))}
    </Section>
  );
}

function labelOf(products: ProductCard[], id: string): string {
  return products.find((product) => product.id === id)?.label ?? id;
}
