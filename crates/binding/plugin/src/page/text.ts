// The page's words, and numbers in them.

import type { JobView, Route, ModelOptions } from '../protocol.ts';
import type { ClientContext, Translate } from './dsh.ts';
import { WORDS } from './words.ts';

export const NAMESPACE = 'laneway';

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const;

/** Making one takes far longer than using it. */
const formats = new Map<string, Intl.DateTimeFormat>();

let translate: Translate = (key) => key;

/** Has `t` follow DSH's language, until the returned function is called. */
export function speak(locale: ClientContext['locale']): () => void {
  const column = (index: 0 | 1): Record<string, string> =>
    Object.fromEntries(Object.entries(WORDS).map(([key, words]) => [key, words[index]]));
  translate = locale.bind(NAMESPACE);
  return locale.register(NAMESPACE, { en: column(0), zh: column(1) });
}

export function t(key: keyof typeof WORDS, values?: Record<string, string | number>): string {
  return translate(key, values);
}

/** A duration in its two largest units, such as `4m 10s`. */
export function span(milliseconds: number): string {
  let rest = Math.max(0, Math.floor(milliseconds / 1000));
  const parts = UNITS.map(([unit, seconds]) => {
    const n = Math.floor(rest / seconds);
    rest %= seconds;
    return n ? t(`unit.${unit}`, { n }) : '';
  });
  const first = parts.findIndex(Boolean);
  return first < 0
    ? t('unit.second', { n: 0 })
    : parts
        .slice(first, first + 2)
        .join(' ')
        .trim();
}

/** A moment, with its date unless that is today's. */
export function moment(time: number, timeStyle: 'short' | 'medium' = 'short'): string {
  const [date, today] = [new Date(time), new Date()];
  const clock = format(date, { timeStyle });
  if (date.toDateString() === today.toDateString()) return clock;
  const year = date.getFullYear() === today.getFullYear() ? undefined : 'numeric';
  return `${format(date, { year, month: 'short', day: 'numeric' })} ${clock}`;
}

export function number(value: number): string {
  return value.toLocaleString(language(), { maximumFractionDigits: 4 });
}

export function firstLine(text: string): string {
  return text.trimStart().slice(0, 300).split('\n', 1)[0] ?? '';
}

export function joined(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}

export function tuningOf({ model, effort, speed }: ModelOptions): string {
  return joined(model ?? t('model.default'), effort, speed);
}

export function routeOf({ target, model, effort }: Route): string {
  if (target === 'parent') return t('ladder.parent');
  return joined('product' in target ? target.product : target.provider, model, effort);
}

export function usageOf({ usage }: JobView): string {
  const { inputTokens, cachedInputTokens, outputTokens } = usage;
  const values = { input: number(inputTokens), cached: number(cachedInputTokens), output: number(outputTokens) };
  return inputTokens + outputTokens > 0 ? t('job.tokens', values) : '';
}

function format(date: Date, options: Intl.DateTimeFormatOptions): string {
  const key = JSON.stringify([language(), options]);
  const formatter = formats.get(key) ?? new Intl.DateTimeFormat(language(), options);
  formats.set(key, formatter);
  return formatter.format(date);
}

/** DSH keeps it on the document. */
function language(): string | undefined {
  return document.documentElement.lang || undefined;
}
