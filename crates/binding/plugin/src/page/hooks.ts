import { useEffect, useRef, useState, type RefObject } from 'react';

import type { ChildCards, JobPage, JobView, LadderView, LaneView, SessionJobs, ConfigView, TimelineEntry, View } from '../protocol.ts';
import { link, messageOf } from './link.ts';

interface Views {
  session: SessionJobs;
  lanes: LaneView[];
  jobs: JobPage;
  job: JobView;
  children: ChildCards;
  timeline: TimelineEntry[];
  setup: ConfigView;
  ladder: LadderView;
}

/** With neither field, the value is still on its way. */
export interface Remote<T> {
  value?: T;
  error?: string;
}

export interface Work {
  isBusy: boolean;
  error: string | undefined;
  /** Does `work`, unless some is being done already. Its failure becomes `error`. */
  run(work: () => Promise<unknown>): void;
}

/** A view, kept up to date. When `view` changes, the last one stays until the new one has come. */
export function useView<V extends View & { type: keyof Views }>(view: V | undefined): Remote<Views[V['type']]> {
  const [remote, setRemote] = useState<Remote<Views[V['type']]>>({});
  const key = JSON.stringify(view);
  useEffect(
    () =>
      view &&
      link.watch(view, ({ value, error }) => setRemote(error ? { error } : { value: value as Views[V['type']] })),
    [key],
  );
  return remote;
}

/** The answer to a question that is asked again whenever `key` changes. */
export function useAnswer<T>(ask: () => Promise<T>, key: string | number): Remote<T> {
  const [answer, setAnswer] = useState<Remote<T> & { key?: typeof key }>({});
  useEffect(() => {
    let isWanted = true;
    ask().then(
      (value) => isWanted && setAnswer({ key, value }),
      (problem) => isWanted && setAnswer({ key, error: messageOf(problem) }),
    );
    return () => void (isWanted = false);
  }, [key]);
  return answer.key === key ? answer : {};
}

export function useWork(): Work {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const run = (work: () => Promise<unknown>): void => {
    if (isBusy) return;
    setBusy(true);
    setError(undefined);
    work()
      .catch((problem) => setError(messageOf(problem)))
      .finally(() => setBusy(false));
  };
  return { isBusy, error, run };
}

/** The time, renewed every `period` milliseconds. */
export function useNow(period: number | undefined): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = period && setInterval(() => tick((count) => count + 1), period);
    return () => clearInterval(timer);
  }, [period]);
  return Date.now();
}

/** Takes the focus into an element for as long as it is shown, and then gives it back. */
export function useFocus<T extends HTMLElement>(): RefObject<T> {
  const element = useRef<T>(null);
  const [opener] = useState(document.activeElement);
  useEffect(() => {
    if (!element.current?.contains(document.activeElement)) element.current?.focus({ preventScroll: true });
    return () => {
      // The person may have moved on, and then keeps their place.
      if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
    };
  }, []);
  return element;
}
