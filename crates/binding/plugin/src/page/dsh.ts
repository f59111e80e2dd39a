// DSH's page as the plugin uses it. The shapes are those of 0.1.0-rc.8, cut down.

import type { FC } from 'react';

export type Translate = (key: string, values?: Record<string, string | number>) => string;

export interface ClientContext {
  effect(start: () => () => void): void;
  locale: {
    register(namespace: string, dictionaries: Record<'en' | 'zh', Record<string, string>>): () => void;
    bind(namespace: string): Translate;
  };
  slots: {
    inject<Name extends keyof Slots>(slot: Name, register: () => () => void): void;
    register<Name extends keyof Slots>(
      entry: { name: Name; id: string; order: number; locale: string; label(): string },
      component: FC<Slots[Name]>,
    ): () => void;
  };
}

export interface Slots {
  'conversation.input.dock': SessionProps;
  'conversation.session.header.actions': SessionProps;
  'shell.overlay': PageProps;
  'settings.section': PageProps & { close(): void };
}

export interface PageProps {
  useSessions<T>(select: (state: { current: string | undefined; byId: Record<string, Session> }) => T): T;
  useWorkspaces<T>(select: (state: { items: readonly Workspace[] }) => T): T;
}

export interface SessionProps extends PageProps {
  sessionId: string;
}

export interface Session {
  id: string;
  displayTitle: string;
  cwd?: string;
  agentPreset?: string;
  origin?: 'subagent';
}

export interface Workspace {
  path: string;
  title: string;
}

/** The session that is open. */
export function useCurrentSession({ useSessions }: PageProps): Session | undefined {
  return useSessions(({ current, byId }) => (current === undefined ? undefined : byId[current]));
}
