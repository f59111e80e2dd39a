// The Settings page. Each change is an edit of the config file, and applies at once.

import { useState, type ReactNode } from 'react';

import type { LadderContext, ConfigView } from '../../protocol.ts';
import { go } from '../drawer/position.ts';
import { useCurrentSession, type Slots } from '../dsh.ts';
import { useView } from '../hooks.ts';
import { t } from '../text.ts';
import { Facts, Loaded, Outage, Section } from '../ui/basics.tsx';
import { Small } from '../ui/controls.tsx';
import { Catalogue } from './catalogue.tsx';
import { Ladder } from './ladder.tsx';
import { Lanes } from './lanes.tsx';
import { Products, Quota } from './products.tsx';

export function Settings(props: Slots['settings.section']): ReactNode {
  const [directory, setDirectory] = useState<string | null>(null);
  const place: LadderContext = { directory, session: useCurrentSession(props)?.id ?? null };
  const workspaces = props.useWorkspaces(({ items }) => items);
  return (
    <div className="lw lw-settings">
      <div className="lw-stack">
        <div className="lw-row">
          <h2 className="lw-title lw-grow">Laneway</h2>
          <Small onClick={() => (props.close(), go({}))}>{t('drawer.open')}</Small>
        </div>
        <p className="lw-intro">{t('settings.intro')}</p>
        <Outage />
      </div>
      <Loaded remote={useView({ type: 'setup' })}>
        {(setup) => (
          <>
            <Lanes products={setup.products} />
            <Products products={setup.products} />
            <Quota setup={setup} />
            <Ladder place={place} onPick={setDirectory} workspaces={workspaces} products={setup.products} />
            <Catalogue place={place} />
            <Files setup={setup} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function Files({ setup }: { setup: ConfigView }): ReactNode {
  return (
    <Section title={t('files.title')} hint={t('files.hint')}>
      <Facts
        facts={[
          [t('files.config'), <code key="config">{setup.configPath}</code>],
          [t('files.lanes'), <code key="lanes">{setup.workspaceRoot}</code>],
        ]}
      />
    </Section>
  );
}
