import {
  IconChevronDownOutline14,
  IconChevronUpOutline14,
  IconPlusOutline16,
} from '@deepseek-ai/dsh-client-ui-primitives';
import { useState, type ReactNode } from 'react';

import { TIERS, type LadderContext, type Probe, type ProductCard, type TierChange, type TierView } from '../../protocol.ts';
import type { Workspace } from '../dsh.ts';
import { useAnswer, useView, useWork } from '../hooks.ts';
import { act } from '../link.ts';
import { joined, moment, routeOf, t } from '../text.ts';
import { Loaded, Note, Problem, Section } from '../ui/basics.tsx';
import { Confirm, IconButton, Select, Small, Switch } from '../ui/controls.tsx';
import { State, type Tone } from '../ui/status.tsx';
import { ProbeResult } from './catalogue.tsx';
import { TierEditor } from './tier-editor.tsx';

const DIFFICULTIES = Array.from({ length: TIERS }, (_, index) => String(index + 1));
const TONES: Record<TierView['state'], Tone> = {
  usable: 'done',
  off: 'quiet',
  unavailable: 'warning',
  cooling: 'warning',
  marked: 'error',
};

interface LadderProps {
  place: LadderContext;
  onPick(directory: string | null): void;
  workspaces: readonly Workspace[];
  products: ProductCard[];
}

export function Ladder({ place, onPick, workspaces, products }: LadderProps): ReactNode {
  const remote = useView({ type: 'ladder', place });
  const [isAdding, setAdding] = useState(false);
  const own = remote.value?.workspaces ?? [];
  const directories = [...new Set([...workspaces.map(({ path }) => path), ...own, place.directory ?? ''])].filter(
    Boolean,
  );
  const nameOf = (directory: string): string =>
    joined(
      workspaces.find(({ path }) => path === directory)?.title ?? directory,
      own.includes(directory) && t('ladder.own'),
    );
  const actions = (
    <>
      <Select
        label={t('ladder.workspace')}
        value={place.directory ?? ''}
        options={[['', t('ladder.common')], ...directories.map((directory) => [directory, nameOf(directory)] as const)]}
        onChange={(directory) => onPick(directory || null)}
      />
      <Small icon={<IconPlusOutline16 size={14} />} onClick={() => setAdding(true)}>
        {t('ladder.add')}
      </Small>
    </>
  );
  return (
    <Section title={t('ladder.title')} hint={t('ladder.hint')} actions={actions}>
      {isAdding && <TierEditor place={place} products={products} onClose={() => setAdding(false)} />}
      <Loaded remote={remote}>
        {({ tiers, own: isOwn }) => (
          <>
            <Note tone="plain">{place.directory && !isOwn && t('ladder.shared')}</Note>
            <Note tone="plain">{tiers.length === 0 && t('ladder.empty')}</Note>
            <ol className="lw-stack">
              {tiers.map((tier) => (
                <Row key={tier.id} tier={tier} count={tiers.length} place={place} products={products} />
              ))}
            </ol>
            {tiers.length > 0 && <DryRun place={place} tiers={tiers} />}
          </>
        )}
      </Loaded>
    </Section>
  );
}

interface RowProps {
  tier: TierView;
  count: number;
  place: LadderContext;
  products: ProductCard[];
}

function Row({ tier, count, place, products }: RowProps): ReactNode {
  const { id, position, state } = tier;
  const [open, setOpen] = useState<'edit' | 'remove'>();
  const [probe, setProbe] = useState<Probe>();
  const [edits, retry] = [useWork(), useWork()];
  const close = (): void => setOpen(undefined);
  const edit = (change: TierChange, fields = {}): Promise<unknown> =>
    act('editLadder', { id, change, fields, ownLadder: place.directory !== null }, place);
  const set = (fields: object): void => edits.run(() => edit('set', fields));
  const clear = (): Promise<unknown> => act('clearTiers', { id, switchOn: false, ownLadder: false }, place);
  const move = (to: number): void => edits.run(() => edit({ move: to }));
  return (
    <li className="lw-card lw-tier" data-state={state} aria-label={id}>
      <div className="lw-row">
        <span className="lw-rank">{position}</span>
        <h4 className="lw-name lw-clip">{tier.label ?? id}</h4>
        <State tone={TONES[state]}>{t(`tier.${state}`)}</State>
        <span className="lw-grow" />
        <IconButton
          label={t('ladder.up')}
          icon={<IconChevronUpOutline14 />}
          off={position === 1}
          onClick={() => move(position - 1)}
        />
        <IconButton
          label={t('ladder.down')}
          icon={<IconChevronDownOutline14 />}
          off={position === count}
          onClick={() => move(position + 1)}
        />
        <Switch label={t('ladder.enabled')} checked={tier.enabled} onChange={(enabled) => set({ enabled })} />
      </div>
      <div className="lw-row lw-wrap">
        <p className="lw-hint lw-grow">
          {joined(routeOf(tier.route), ...tier.tags, tier.readonly && t('authority.read-only'))}
        </p>
        <Select
          label={t('ladder.ceiling')}
          value={String(tier.ceiling)}
          options={DIFFICULTIES.map((n) => [n, t('ladder.upTo', { n })])}
          onChange={(ceiling) => set({ ceiling: Number(ceiling) })}
        />
        <Small onClick={() => setOpen('edit')}>{t('edit')}</Small>
        <Small variant="ghost" className="lw-danger" onClick={() => setOpen('remove')}>
          {t('remove')}
        </Small>
      </div>
      {'reason' in tier && (
        <Note tone={state === 'marked' ? 'error' : 'warning'}>
          {joined(tier.state === 'cooling' && t('ladder.until', { time: moment(tier.until) }), tier.reason)}
        </Note>
      )}
      {(state === 'marked' || state === 'cooling') && (
        <div className="lw-row lw-wrap">
          <Small
            variant="primary"
            off={retry.isBusy}
            onClick={() => retry.run(() => act('retryTier', { id }, place).then(setProbe))}
          >
            {t(retry.isBusy ? 'working' : 'ladder.retry')}
          </Small>
          <Small onClick={() => edits.run(clear)}>{t('ladder.clear')}</Small>
          <span className="lw-hint">{t('ladder.retry.hint')}</span>
        </div>
      )}
      {probe && <ProbeResult probe={probe} />}
      <Problem error={edits.error ?? retry.error} />
      {open === 'edit' && <TierEditor tier={tier} place={place} products={products} onClose={close} />}
      {open === 'remove' && (
        <Confirm
          question={t('ladder.remove', { id })}
          yes={t('remove')}
          onConfirm={() => edit('remove')}
          onClose={close}
        />
      )}
    </li>
  );
}

/** Where a task would go. The daemon says so, and it costs nothing. */
function DryRun({ place, tiers }: { place: LadderContext; tiers: TierView[] }): ReactNode {
  const [difficulty, setDifficulty] = useState(TIERS / 2);
  const choice = useAnswer(() => act('dryRun', { difficulty }, place), JSON.stringify([place, tiers, difficulty]));
  const [first, ...weaker] = choice.value?.chain.map(({ label, id }) => label ?? id) ?? [];
  return (
    <div className="lw-editor lw-dry-run">
      <label className="lw-row">
        <span className="lw-secondary">{t('dryRun.difficulty')}</span>
        <input
          type="range"
          className="lw-grow"
          min={1}
          max={TIERS}
          value={difficulty}
          onChange={({ target }) => setDifficulty(target.valueAsNumber)}
        />
        <span className="lw-rank">{difficulty}</span>
      </label>
      <output>
        <Loaded remote={choice}>
          {({ why }) => (
            <>
              <p>
                {joined(
                  first ? t('dryRun.goes', { tier: first }) : t('dryRun.waits'),
                  weaker.length > 0 && t('dryRun.then', { tiers: weaker.join(' → ') }),
                )}
              </p>
              <p className="lw-hint lw-sentence">{why}</p>
            </>
          )}
        </Loaded>
      </output>
    </div>
  );
}
