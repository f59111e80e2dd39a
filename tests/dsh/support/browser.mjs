// DSH's page, in the Chromium that is on PATH.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';

import { REPOSITORY } from './install.mjs';

const { chromium } = createRequire(join(REPOSITORY, 'crates/binding/plugin/'))('playwright-core');

export class Browser {
  /** What the page has logged as an error, or thrown. */
  errors = [];

  /** Opens the page until the test `t` ends. `options` are those of a Playwright context. */
  static async open(t, web, options) {
    const candidates = process.env.PATH.split(delimiter).map((directory) => join(directory, 'chromium'));
    const executablePath = candidates.find(existsSync) ?? assert.fail('install Chromium, as `chromium` on PATH');
    const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
    t.after(() => browser.close());
    const context = await browser.newContext({ viewport: { width: 1400, height: 860 }, locale: 'en-US', ...options });
    context.setDefaultTimeout(Number(process.env.PAGE_TIMEOUT_MS ?? 30_000));
    const self = new Browser(await context.newPage());
    await self.page.goto(web.url);
    return self;
  }

  constructor(page) {
    this.page = page;
    this.drawer = page.getByRole('complementary', { name: 'Laneway' });
    this.dock = page.getByRole('group', { name: "This session's jobs" });
    page.on('console', (message) => message.type() === 'error' && this.errors.push(message.text()));
    page.on('pageerror', (error) => this.errors.push(error.stack));
  }

  /** Gets past the notice that DSH shows once in each home. */
  async acknowledge() {
    await press(this.page, /^(Continue|继续)$/);
  }

  /** Opens the session with this title. */
  async enter(title) {
    await this.page.getByRole('treeitem', { name: title }).click();
  }

  async show(tab) {
    if (!(await this.drawer.isVisible())) await press(this.page, 'Laneway');
    await this.drawer.getByRole('tab', { name: tab }).click();
  }

  /** Opens a job's details from the list, and gives them. */
  async details(job) {
    await this.show('Jobs');
    await press(this.drawer, new RegExp(`${job} ·`));
    return this.drawer.getByRole('region', { name: job, exact: true });
  }

  /** Sends a message from the drawer's composer. */
  async say(text) {
    const box = this.drawer.getByRole('textbox', { name: 'Message to the worker' });
    await box.fill(text);
    await box.press('Enter');
  }

  /** Opens Laneway's page in the settings, and gives it. */
  async settings() {
    await press(this.page, /^(Settings|设置)$/);
    await press(this.page.getByRole('dialog'), 'Laneway');
    return this.page.getByRole('dialog');
  }
}

export function press(scope, name) {
  return scope.getByRole('button', { name, exact: true }).click();
}

/** Waits for a text to be on show. */
export function see(scope, text) {
  return scope.getByText(text).filter({ visible: true }).first().waitFor();
}

/** Makes a session in a workspace, with a turn and a title, as the page lists it. */
export async function titledSession(web, title) {
  const { workspace } = await web.rpc('workspace.create', { path: web.world.project });
  const session = await web.create(randomUUID(), { cwd: undefined, workspaceId: workspace.workspaceId });
  await session.turn('@@say Hello. What shall we work on?');
  await web.rpc('session.rename', { sessionId: session.id, title });
  return session;
}
