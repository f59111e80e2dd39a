// Small pieces of layout, in the manner of DSH's own pages.

import { DisclosureRow, MarkdownText } from '@deepseek-ai/dsh-client-ui-primitives';
import { Fragment, useId, useMemo, useState, type ReactNode } from 'react';

import type { Remote } from '../hooks.ts';
import { link } from '../link.ts';
import { useSignal } from '../signal.ts';
import { t } from '../text.ts';

export function Section({ title, hint, actions, children }: SectionProps): ReactNode {
  const id = useId();
  return (
    <section className="lw-stack" aria-labelledby={id}>
      <div className="lw-row">
        <h3 id={id} className="lw-heading lw-grow">
          {title}
        </h3>
        {actions}
      </div>
      {hint && <p className="lw-hint">{hint}</p>}
      {children}
    </section>
  );
}

interface SectionProps {
  title: string;
  hint?: string;
  actions?: ReactNode;
  children: ReactNode;
}

/** Names with their values. One without a value is left out. */
export function Facts({ facts }: { facts: [string, ReactNode][] }): ReactNode {
  return (
    <dl className="lw-facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

export function Tag({ children }: { children: ReactNode }): ReactNode {
  return <span className="lw-tag">{children}</span>;
}

export function Empty({ title, hint }: { title: string; hint?: string }): ReactNode {
  return (
    <div className="lw-empty">
      <p>{title}</p>
      {hint && <p className="lw-hint">{hint}</p>}
    </div>
  );
}

export function Note({ tone, role, children: text }: NoteProps): ReactNode {
  // The daemon puts commands and names in backticks.
  const parts = (text || '').split(/`([^`\n]+)`/);
  return (
    text && (
      <div className="lw-note" data-tone={tone} role={role}>
        {parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
      </div>
    )
  );
}

interface NoteProps {
  tone: 'error' | 'warning' | 'plain';
  role?: 'alert';
  children: string | false | null | undefined;
}

/** Why what the person has just asked for was not done. */
export function Problem({ error }: { error: string | undefined }): ReactNode {
  return (
    <Note tone="error" role="alert">
      {error}
    </Note>
  );
}

export function Loaded<T>({ remote, children }: { remote: Remote<T>; children(value: T): ReactNode }): ReactNode {
  if (remote.value !== undefined) return children(remote.value);
  return remote.error ? <Problem error={remote.error} /> : <p className="lw-hint lw-late">{t('loading')}</p>;
}

export function Outage(): ReactNode {
  const reason = useSignal(link.outage);
  return (
    reason && (
      <div className="lw-note lw-late" data-tone="warning" role="status">
        {t('outage', { reason })}
      </div>
    )
  );
}

/** One line that opens. What is inside is not made until then. */
export function Fold({ icon, title, summary, startsOpen = false, children }: FoldProps): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <DisclosureRow
      icon={icon}
      title={title}
      titleClassName="lw-fold-title"
      open={isOpen}
      onToggle={() => setOpen(!isOpen)}
      expandable
      expandOnRowClick
      keepContentWhenOpen={false}
      collapsedContent={<span className="lw-fold-summary lw-clip">{summary}</span>}
    >
      <div className="lw-fold-body lw-stack">{children}</div>
    </DisclosureRow>
  );
}

interface FoldProps {
  icon: ReactNode;
  title: string;
  summary?: ReactNode;
  startsOpen?: boolean;
  children: ReactNode;
}

/** Text exactly as it is, in a box that scrolls. */
export function Verbatim({ text }: { text: string }): ReactNode {
  return <pre className="lw-verbatim">{text}</pre>;
}

/**
 * A worker's Markdown. DSH would fetch an image in it from anywhere, which is a way out of the worker's sandbox.
 * So an image becomes a link, and a text that might still have one is shown as it is.
 */
export function Prose({ text }: { text: string }): ReactNode {
  const [copyLabel, copiedLabel] = [t('copy'), t('copied')];
  const codeLabels = useMemo(() => ({ copyLabel, copiedLabel }), [copyLabel, copiedLabel]);
  const linked = text.replaceAll(/(?<!\w)!(?=\[[^[\]\n]*\]\()/g, '');
  const mayHaveImage = linked.includes('![') && /\][(:]/.test(linked);
  return (
    <div className="lw-prose">
      {mayHaveImage ? <p className="lw-plain">{text}</p> : <MarkdownText text={linked} codeLabels={codeLabels} />}
    </div>
  );
}
