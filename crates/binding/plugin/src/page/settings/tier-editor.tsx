import { useState, type ReactNode } from 'react';

import type { LadderContext, ProductCard, ProductModel, RouteTarget, Tier } from '../../protocol.ts';
import { useAnswer } from '../hooks.ts';
import { act, modelsOf, providers } from '../link.ts';
import { t } from '../text.ts';
import { Check, Editor, SelectField, TextField } from '../ui/controls.tsx';
import { ModelFields } from './model-fields.tsx';

interface TierEditorProps {
  /** Without one, it adds a tier as the weakest. */
  tier?: Tier;
  place: LadderContext;
  products: ProductCard[];
  onClose(): void;
}

export function TierEditor({ tier, place, products, onClose }: TierEditorProps): ReactNode {
  const hosted = useAnswer(providers, '').value ?? [];
  const targets = new Map([
    ...products.filter(({ enabled }) => enabled).map(({ id, label }) => [keyOf({ product: id }), label] as const),
    ...hosted.map(({ id, name }) => [keyOf({ provider: id }), `DSH · ${name}`] as const),
  ]);
  const [draft, setDraft] = useState({
    target: tier ? keyOf(tier.route.target) : ([...targets.keys()][0] ?? ''),
    label: tier?.label ?? '',
    model: tier?.route.model ?? '',
    effort: tier?.route.effort ?? '',
    tags: tier?.tags.join(', ') ?? '',
    readonly: tier?.readonly ?? false,
  });
  const change = (more: Partial<typeof draft>): void => setDraft({ ...draft, ...more });
  const { product = null, provider = null }: Partial<Record<string, string | null>> = JSON.parse(draft.target || '{}');

  const listModels = async (): Promise<ProductModel[]> => {
    if (product) return modelsOf(product);
    return (await providers()).find(({ id }) => id === provider)?.models.map((id) => ({ id, efforts: [] })) ?? [];
  };
  const save = (): Promise<unknown> => {
    const [label, model, effort] = [draft.label, draft.model, draft.effort].map((text) => text.trim() || null);
    const tags = draft.tags.split(/[,，\s]+/).filter(Boolean);
    const unlessDefault = { tags: tags.length ? tags : null, readonly: draft.readonly || null };
    const isMoved = !tier || draft.target !== keyOf(tier.route.target);
    const fields = { ...(isMoved && { worker: product, provider }), label, model, effort, ...unlessDefault };
    const ownLadder = place.directory !== null;
    return act('editLadder', { id: tier?.id ?? null, change: tier ? 'set' : { add: null }, fields, ownLadder }, place);
  };
  if (!targets.has(draft.target)) targets.set(draft.target, product ?? provider ?? '');
  return (
    <Editor label={tier ? t('edit') : t('ladder.add')} onSave={save} onClose={onClose}>
      <SelectField
        label={t('field.runsOn')}
        value={draft.target}
        options={[...targets]}
        onChange={(target) => change({ target, model: '', effort: '' })}
      />
      <ModelFields models={useAnswer(listModels, draft.target)} value={draft} onChange={change}>
        <TextField label={t('field.name')} value={draft.label} onChange={(label) => change({ label })} />
        <TextField
          label={t('field.tags')}
          hint={t('field.tags.hint')}
          value={draft.tags}
          onChange={(tags) => change({ tags })}
        />
        <Check
          label={t('authority.read-only')}
          checked={draft.readonly}
          onChange={(readonly) => change({ readonly })}
        />
      </ModelFields>
    </Editor>
  );
}

function keyOf(target: RouteTarget): string {
  return JSON.stringify(target);
}
