import { IconPlusOutline16 } from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type ReactNode } from 'react';

import type { LaneFields, LaneView, ProductCard } from '../../protocol.ts';
import { useAnswer, useView } from '../hooks.ts';
import { act, modelsOf } from '../link.ts';
import { joined, t, tuningOf } from '../text.ts';
import { Loaded, Section, Tag } from '../ui/basics.tsx';
import { Confirm, Editor, SelectField, Small, TextField } from '../ui/controls.tsx';
import { LaneStanding } from '../ui/status.tsx';
import { ModelFields } from './model-fields.tsx';

export function Lanes({ products }: { products: ProductCard[] }): ReactNode {
  const [isAdding, setAdding] = useState(false);
  const add = (
    <Small icon={<IconPlusOutline16 size={14} />} onClick={() => setAdding(true)}>
      {t('lanes.add')}
    </Small>
  );
  return (
    <Section title={t('tab.lanes')} hint={t('lanes.hint')} actions={add}>
      {isAdding && <LaneEditor products={products} onClose={() => setAdding(false)} />}
      <Loaded remote={useView({ type: 'lanes' })}>
        {(lanes) => lanes.map((lane) => <Row key={lane.id} lane={lane} />)}
      </Loaded>
    </Section>
  );
}

function Row({ lane }: { lane: LaneView }): ReactNode {
  const [open, setOpen] = useState<'edit' | 'remove'>();
  const close = (): void => setOpen(undefined);
  return (
    <article className="lw-card" aria-label={lane.id}>
      <div className="lw-row">
        <div className="lw-grow">
          <div className="lw-row">
            <h4 className="lw-name lw-clip">{lane.id}</h4>
            {lane.worker !== lane.id && <Tag>{lane.worker}</Tag>}
            <LaneStanding state={lane.state} />
          </div>
          <p className="lw-hint">{joined(tuningOf(lane), lane.role)}</p>
        </div>
        <Small onClick={() => setOpen('edit')}>{t('edit')}</Small>
        <Small variant="ghost" className="lw-danger" onClick={() => setOpen('remove')}>
          {t('remove')}
        </Small>
      </div>
      {open === 'edit' && <LaneEditor lane={lane} products={[]} onClose={close} />}
      {open === 'remove' && (
        <Confirm
          question={t('lanes.remove', { id: lane.id })}
          yes={t('remove')}
          onConfirm={() => act('removeLane', { lane: lane.id })}
          onClose={close}
        />
      )}
    </article>
  );
}

/** Without a `lane`, it adds one. */
function LaneEditor({
  lane,
  products,
  onClose,
}: {
  lane?: LaneView;
  products: ProductCard[];
  onClose(): void;
}): ReactNode {
  const offered = products.filter(({ enabled }) => enabled);
  const [id, setId] = useState(lane?.id ?? '');
  const [product, setProduct] = useState(lane?.worker ?? offered[0]?.id ?? '');
  // Only what the person has changed is sent, so an edit from elsewhere meanwhile stays.
  const [fields, setFields] = useState<LaneFields>({});
  const models = useAnswer(() => modelsOf(product), product);
  const change = (more: LaneFields): void => setFields({ ...fields, ...more });
  const field = (name: keyof LaneFields): string => fields[name] ?? lane?.[name] ?? '';
  const save = async (): Promise<unknown> =>
    (!lane || Object.keys(fields).length > 0) &&
    act('saveLane', { lane: id, worker: lane ? null : product, fields });
  return (
    <Editor label={lane ? t('edit') : t('lanes.add')} onSave={save} onClose={onClose}>
      {!lane && (
        <>
          <TextField label={t('field.name')} value={id} onChange={setId} autoFocus />
          <SelectField
            label={t('field.product')}
            value={product}
            options={offered.map((known) => [known.id, known.label])}
            onChange={(chosen) => (setProduct(chosen), change({ model: '', effort: '' }))}
          />
        </>
      )}
      <TextField
        label={t('field.role')}
        hint={t('field.role.hint')}
        value={field('role')}
        onChange={(role) => change({ role })}
        isWide
      />
      <ModelFields models={models} value={{ model: field('model'), effort: field('effort') }} onChange={change}>
        <TextField
          label={t('field.speed')}
          hint={t('default')}
          value={field('speed')}
          onChange={(speed) => change({ speed })}
        />
      </ModelFields>
    </Editor>
  );
}
