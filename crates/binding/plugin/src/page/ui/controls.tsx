// Buttons and fields.

import { Button, Input, type ButtonProps } from '@deepseek-ai/dsh-client-ui-primitives';
import { useId, useState, type FormEvent, type ReactNode, type SelectHTMLAttributes } from 'react';

import { useFocus, useWork } from '../hooks.ts';
import { t } from '../text.ts';
import { Problem } from './basics.tsx';

/** No model or effort can start like this. */
const OTHER = '-other';

/** A small button. While it is `off` it keeps the focus, which a disabled one would drop. */
export function Small({ off = false, onClick, ...rest }: ButtonProps & { off?: boolean }): ReactNode {
  return <Button size="sm" variant="outline" aria-disabled={off} onClick={off ? undefined : onClick} {...rest} />;
}

export function IconButton({ label, ...rest }: Parameters<typeof Small>[0] & { label: string }): ReactNode {
  return <Small variant="ghost" className="lw-icon-button" aria-label={label} title={label} {...rest} />;
}

/** Asks before what costs money or cannot be undone. */
export function Confirm({ question, yes, onConfirm, onClose }: ConfirmProps): ReactNode {
  const { isBusy, error, run } = useWork();
  return (
    <div ref={useFocus<HTMLDivElement>()} className="lw-callout" tabIndex={-1} role="alertdialog" aria-label={question}>
      <p>{question}</p>
      <Problem error={error} />
      <div className="lw-row lw-end">
        <Small onClick={onClose}>{t('cancel')}</Small>
        <Small variant="primary" off={isBusy} onClick={() => run(() => onConfirm().then(onClose))}>
          {isBusy ? t('working') : yes}
        </Small>
      </div>
    </div>
  );
}

interface ConfirmProps {
  question: string;
  yes: string;
  onConfirm(): Promise<unknown>;
  onClose(): void;
}

/** A form that stays open, with the daemon's reason, if that refuses it. */
export function Editor({ label, onSave, onClose, children }: EditorProps): ReactNode {
  const { isBusy, error, run } = useWork();
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    run(() => onSave().then(onClose));
  };
  return (
    <form ref={useFocus<HTMLFormElement>()} className="lw-editor" tabIndex={-1} aria-label={label} onSubmit={submit}>
      <div className="lw-fields">{children}</div>
      <Problem error={error} />
      <div className="lw-row lw-end">
        <Small onClick={onClose}>{t('cancel')}</Small>
        <Small variant="primary" type="submit" off={isBusy}>
          {t('save')}
        </Small>
      </div>
    </form>
  );
}

interface EditorProps {
  label: string;
  onSave(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

interface FieldProps {
  label: string;
  value: string;
  onChange(value: string): void;
}

type Option = readonly [value: string, label: string];

type SelectProps = FieldProps & { options: readonly Option[] };

/** The browser's own, which works by keyboard and by touch. Its label is not shown. */
export function Select({
  label,
  options,
  onChange,
  ...rest
}: SelectProps & Omit<SelectHTMLAttributes<HTMLSelectElement>, 'onChange'>): ReactNode {
  return (
    <select className="lw-select" aria-label={label} onChange={({ target }) => onChange(target.value)} {...rest}>
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function SelectField(props: SelectProps): ReactNode {
  const id = useId();
  return (
    <div className="lw-field">
      <label htmlFor={id}>{props.label}</label>
      <Select id={id} {...props} />
    </div>
  );
}

export function TextField(props: FieldProps & TextProps): ReactNode {
  const { label, value, onChange, hint, type, isWide, autoFocus } = props;
  const id = useId();
  return (
    <div className="lw-field" data-wide={isWide}>
      <label htmlFor={id}>{label}</label>
      <Input
        id={id}
        type={type}
        value={value}
        placeholder={hint}
        autoFocus={autoFocus}
        spellCheck={false}
        onChange={({ target }) => onChange(target.value)}
      />
    </div>
  );
}

interface TextProps {
  hint?: string;
  type?: 'datetime-local';
  isWide?: boolean;
  autoFocus?: boolean;
}

/** Offers what a product has listed, and takes anything else too. Empty leaves the choice to the product. */
export function OpenField({ known, ...field }: FieldProps & { known: string[] }): ReactNode {
  const [isTyping, setTyping] = useState(false);
  if (isTyping) return <TextField {...field} hint={t('default')} autoFocus />;
  const names = [...new Set([...known, field.value])].filter(Boolean);
  return (
    <SelectField
      {...field}
      options={[['', t('default')], ...names.map((name): Option => [name, name]), [OTHER, t('other')]]}
      onChange={(value) => (value === OTHER ? setTyping(true) : field.onChange(value))}
    />
  );
}

export function Check({ label, checked, onChange }: CheckProps): ReactNode {
  return (
    <label className="lw-check">
      <input type="checkbox" checked={checked} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
  );
}

interface CheckProps {
  label: string;
  checked: boolean;
  onChange(checked: boolean): void;
}

export function Switch({ label, checked, onChange }: CheckProps): ReactNode {
  return (
    <button
      type="button"
      role="switch"
      className="lw-switch"
      aria-label={label}
      title={label}
      aria-checked={checked}
      onClick={() => onChange(!checked)}
    />
  );
}
