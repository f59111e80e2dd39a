// Offers to import the data of the two plugins that Laneway replaces, and says so if one is still installed.
// It does so on a card after a session's turn, once for each start of DSH, so that no model has a say in it.

import { laneway } from '../connect.ts';
import { attempt, messageOf, report } from '../log.ts';
import { listen } from './hooks.ts';
import type { Session } from './session.ts';
import type { Context } from './shapes.ts';

const [IMPORT, LATER, NEVER, CLOSE] = ['Import', 'Not now', 'Never ask again', 'Close'];
/** How long a card stays up, and how long an import may take. */
const PATIENCE_MS = 10 * 60_000;
/** How many lines of a list fit on a card. */
const SHOWN = 8;

interface Survey {
  places: string[];
  installed: { plugin: string; profile: string }[];
}

interface Outcome {
  added?: number;
  settings: string[];
  notes: string[];
  problems: string[];
}

/** `sessions` gives only those roots that are in scope. */
export function offerImport(context: Context, sessions: { attached(id: string): Session | undefined }): void {
  const unloading = new AbortController();
  const { signal } = unloading;
  context.effect(() => async () => unloading.abort());
  // The daemon's start reports a missing binary.
  const surveyed = laneway<Survey>(['import', '--detect'], signal).catch(() => undefined);
  void attempt('look for earlier plugins', async () => {
    const survey = await surveyed;
    if (survey?.installed.length) report('share DSH with its predecessors', removal(survey));
  });

  let isOffered = false;
  listen(context, 'session/event', async ({ id }, { type }) => {
    const session = type === 'turn/end' && !isOffered && sessions.attached(id);
    if (!session) return;
    isOffered = true;
    const survey = await surveyed;
    if (survey && (await session.idle())) await offer(session, survey, signal);
  });
}

async function offer(session: Session, survey: Survey, signal: AbortSignal): Promise<void> {
  const ask = (parts: string[], labels: string[]): Promise<string | undefined> => {
    const patience = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
    return session.ask('Switching to Laneway', parts.filter(Boolean).join('\n\n'), labels, patience);
  };
  if (survey.places.length === 0) {
    if (survey.installed.length > 0) await ask([removal(survey)], [CLOSE]);
    return;
  }
  const question = 'Import the lanes, threads, jobs and ladder of the plugins that Laneway replaces?';
  const promise = 'Their files are not changed, and no setting that lifts a sandbox is carried over.';
  const choice = await ask([question, list('Found', survey.places), promise, removal(survey)], [IMPORT, LATER, NEVER]);
  if (choice === NEVER) await laneway(['import', '--decline'], signal);
  if (choice !== IMPORT) return;
  const told = await laneway<Outcome>(['import'], signal, PATIENCE_MS).then(
    ({ added = 0, settings, notes, problems }) => [
      `Imported ${settings.length} settings and ${added} records.`,
      list('Could not be used', problems),
      list('Notes', notes),
      removal(survey),
    ],
    (problem) => [`The import failed, and is safe to repeat: ${messageOf(problem)}`],
  );
  await ask(told, [CLOSE]);
}

function removal({ installed }: Survey): string {
  const commands = installed.map(({ plugin, profile }) => `dsh plugin --profile ${profile} remove ${plugin}`);
  const advice = 'Removing it deletes its config, so import first. Then run this, and restart DSH';
  return list(`An earlier plugin is still installed, and its tools have the names of Laneway's. ${advice}`, commands);
}

function list(title: string, items: string[]): string {
  const more = items.length > SHOWN ? [`and ${items.length - SHOWN} more`] : [];
  return items.length > 0 ? [`${title}:`, ...items.slice(0, SHOWN), ...more].join('\n- ') : '';
}
