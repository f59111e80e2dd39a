// The plugin's one rule: which sessions get the tools.

import type { Scope } from './protocol.ts';

export interface Placement {
  id: string;
  directory: string | undefined;
  preset: string | undefined;
}

export function isInScope(scope: Scope, { id, directory, preset }: Placement): boolean {
  return (
    scope.enabled &&
    !scope.excludeSessionIds.includes(id) &&
    !(preset !== undefined && scope.excludePresets.includes(preset)) &&
    !(directory !== undefined && scope.excludeWorkspaces.map(plain).includes(plain(directory)))
  );
}

function plain(directory: string): string {
  return directory.toLowerCase().replaceAll('\\', '/').replace(/\/+$/, '');
}
