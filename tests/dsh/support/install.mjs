// Packs the plugin and installs it in one DSH home, which every test copies.

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const REPOSITORY = join(import.meta.dirname, '../../..');
export const LANEWAY = join(process.env.CARGO_TARGET_DIR ?? join(REPOSITORY, 'target'), 'debug/laneway');

/** Long enough to build the binary from nothing. */
const SETUP_LIMIT = 15 * 60_000;

let directory;

/** Runs a program and gives its output. A test's own time limit cannot end a call that blocks, so this has one. */
export function runSync(program, args, options) {
  return execFileSync(program, args, { encoding: 'utf8', timeout: 120_000, killSignal: 'SIGKILL', ...options });
}

export function globalSetup() {
  directory = mkdtempSync(join(tmpdir(), 'laneway-dsh-'));
  process.env.DSH_TEMPLATE = join(directory, 'dsh');
  const env = { ...process.env, DSH_HOME: process.env.DSH_TEMPLATE, DSH_TELEMETRY_DISABLED: '1' };
  const run = (program, ...args) => runSync(program, args, { cwd: REPOSITORY, env, timeout: SETUP_LIMIT }).trim();
  // With an example, Cargo chooses the features that the Rust tests have, and so builds nothing twice.
  run('cargo', 'build', '--quiet', '--workspace', '--bin', 'laneway', '--example', 'embed');
  const tarball = run('scripts/dist', LANEWAY, directory);
  // The package store is a scratch one, so that each run does not leave another binary in the user's.
  const options = ['--offline', '--store-dir', join(directory, 'store')];
  for (const profile of ['web', 'headless']) run('dsh', 'plugin', '--profile', profile, 'add', tarball, ...options);
}

export function globalTeardown() {
  rmSync(directory, { recursive: true, force: true });
}
