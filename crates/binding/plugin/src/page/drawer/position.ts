// Where the drawer is. It stays there while it is closed.

import type { JobId, JobView, LaneId } from '../../protocol.ts';
import { Signal } from '../signal.ts';

export const TABS = ['lanes', 'jobs', 'conversation', 'children', 'timeline'] as const;

export interface Position {
  isOpen: boolean;
  tab: (typeof TABS)[number];
  /** The job whose details cover the tab. */
  job: JobId | undefined;
  /** Whose conversation is shown. */
  lane: LaneId | undefined;
  /** The job at which that ends, if not at the lane's newest. */
  until: JobId | undefined;
  /** Whether only the open session's jobs are listed. */
  isOwnOnly: boolean;
}

export const position = new Signal<Position>({
  isOpen: false,
  tab: 'lanes',
  job: undefined,
  lane: undefined,
  until: undefined,
  isOwnOnly: false,
});

/** Opens the drawer there. */
export function go(to: Partial<Position>): void {
  position.set({ ...position.get(), isOpen: true, job: undefined, ...to });
}

/** Shows a lane's conversation, at one of its jobs or else at its newest. */
export function showConversation({ lane, id }: Pick<JobView, 'lane'> & Partial<Pick<JobView, 'id'>>): void {
  go({ tab: 'conversation', lane, until: id });
}
