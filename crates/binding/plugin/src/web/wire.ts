// What the two halves of the plugin say to each other.

import type { Methods, LadderContext, ViewUpdate, View } from '../protocol.ts';

export const PREFIX = '/laneway';

/** A view that the page shows, and the stamp of what it has of that. */
export interface Watch {
  id: number;
  view: View;
  seen: string | null;
}

/** A line of the stream that answers a list of watches. `outage` says why the daemon is away, while it is. */
export type Push = { id: number; update: ViewUpdate } | { outage: string | null };

/** Something that a person does on the page. `place` says which ladder it is about. */
export interface Action<Method extends keyof Methods = keyof Methods> {
  method: Method;
  params: Methods[Method]['params'];
  place?: LadderContext | undefined;
}

export type Outcome<T> = { value: T } | { error: string };

/** One of DSH's own providers of models. */
export interface Provider {
  id: string;
  name: string;
  models: string[];
}

const IMAGE_TYPES = new Map(
  Object.entries({
    avif: 'image/avif',
    bmp: 'image/bmp',
    gif: 'image/gif',
    jpeg: 'image/jpeg',
    jpg: 'image/jpeg',
    png: 'image/png',
    svg: 'image/svg+xml',
    webp: 'image/webp',
  }),
);

export function imageType(path: string): string | undefined {
  return IMAGE_TYPES.get(path.slice(path.lastIndexOf('.') + 1).toLowerCase());
}

export function fileName(path: string): string {
  return path.split(/[/\\]/).findLast(Boolean) ?? path;
}
