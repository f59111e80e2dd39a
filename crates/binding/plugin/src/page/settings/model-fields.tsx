import type { ReactNode } from 'react';

import type { ProductModel } from '../../protocol.ts';
import type { Remote } from '../hooks.ts';
import { t } from '../text.ts';
import { OpenField } from '../ui/controls.tsx';

export interface ModelChoice {
  model: string;
  effort: string;
}

interface ModelFieldsProps {
  models: Remote<ProductModel[]>;
  value: ModelChoice;
  onChange(change: Partial<ModelChoice>): void;
  /** The fields that go beside these. */
  children?: ReactNode;
}

/** A model from those that its product has listed, and one of that model's efforts. */
export function ModelFields({ models, value, onChange, children }: ModelFieldsProps): ReactNode {
  const all = models.value ?? [];
  const efforts = all.find(({ id }) => id === value.model)?.efforts ?? all.flatMap((model) => model.efforts);
  return (
    <>
      <OpenField
        label={t('fact.model')}
        known={all.map(({ id }) => id)}
        value={value.model}
        onChange={(model) => onChange({ model })}
      />
      <OpenField
        label={t('field.effort')}
        known={efforts}
        value={value.effort}
        onChange={(effort) => onChange({ effort })}
      />
      {children}
      {!models.value && (
        <p className="lw-hint" data-wide>
          {models.error ?? t('model.loading')}
        </p>
      )}
    </>
  );
}
