// Times the opening of the web page's drawer, in Chromium on real DSH, as the store and a conversation grow.
// `pnpm bench` in the plugin's directory runs it.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Browser, press, titledSession } from '../tests/dsh/support/browser.mjs';
import { Web } from '../tests/dsh/support/web.mjs';
import { World } from '../tests/dsh/support/world.mjs';

/** The second is the smallest that fills each view's first page. */
const SIZES = [
  { jobs: 10, events: 10 },
  { jobs: 200, events: 100 },
  { jobs: 10_000, events: 5000 },
];
const WARM_UP = 3;
const ROUNDS = 21;

test('opening the drawer', { timeout: 900_000 }, async (t) => {
  const browsers = [];
  for (const size of SIZES) browsers.push(await prepare(t, size));
  const table = {};
  for (const tab of ['Lanes', 'Jobs', 'Conversation', 'Timeline']) {
    const times = SIZES.map(() => []);
    for (const browser of browsers) await browser.show(tab).then(() => press(browser.drawer, 'Close'));
    // In turn, so that all see the same machine.
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      for (const [index, { page }] of browsers.entries()) {
        const newest = tab === 'Conversation' ? 'The last word.' : `ext-${SIZES[index].jobs}`;
        times[index].push(await page.evaluate(timeOpening, tab === 'Lanes' ? 'Last job' : newest));
      }
    }
    const median = (index) => Math.round(times[index].slice(WARM_UP).toSorted((a, b) => a - b)[ROUNDS >> 1]);
    table[tab] = Object.fromEntries(SIZES.map(({ jobs, events }, index) => [`${jobs}, ${events}`, median(index)]));
  }
  console.log('Median ms from the click to the frame with the newest job, by jobs stored and events in its log');
  console.table(table);
});

/** A home whose jobs are copies of a real one, and its page. The newest job has the long log. */
async function prepare(t, { jobs, events }) {
  const world = await World.create(t);
  const web = await Web.start(world);
  const session = await titledSession(web, 'Bench');
  await session.use('delegate_sh', { task: 'A job.', foreground: true });
  await world.laneway('export', world.path('one.jsonl'));
  const [header, ...records] = world.read('one.jsonl').trim().split('\n');
  const { job } = JSON.parse(records.find((line) => line.startsWith('{"job"')));
  const copies = Array.from({ length: jobs - 1 }, (_, index) => {
    const record = { ...job.record, id: `ext-${index + 2}`, order: { ...job.record.order, request: `copy${index}` } };
    return JSON.stringify({ job: { ...job, record } });
  });
  world.write('many.jsonl', [header, ...copies, records.at(-1), ''].join('\n'));
  await world.laneway('import', world.path('many.jsonl'));
  assert.equal((await world.laneway('jobs'))[0].id, `ext-${jobs}`);

  const steps = [
    (id) => ({ type: 'tool-call', id, name: 'shell', input: 'cargo test --workspace' }),
    (id) => ({ type: 'tool-result', id, output: 'test parser::splits ... ok\n'.repeat(40), failed: false }),
    () => ({ type: 'reasoning', text: 'All of them pass, so the next module can be ported.' }),
    () => ({ type: 'text', text: 'The tests **pass**. Next is `lexer.rs`.' }),
  ];
  const log = Array.from({ length: events }, (_, index) => {
    const event = index + 1 < events ? steps[index % 4](String(index >> 2)) : { type: 'text', text: 'The last word.' };
    return `${JSON.stringify({ attempt: 1, seq: index + 1, at: Date.now(), ...event })}\n`;
  });
  world.write(`laneway/logs/ext-${jobs}.1.jsonl`, log.join(''));

  const browser = await Browser.open(t, web);
  await browser.acknowledge();
  await browser.enter('Bench');
  return browser;
}

/** Runs in the page. */
async function timeOpening(text) {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const start = performance.now();
  document.querySelector('button[aria-label="Laneway"]').click();
  const isShown = () => document.querySelector('.lw-drawer')?.textContent.includes(text);
  do await frame();
  while (!isShown());
  const time = performance.now() - start;
  document.querySelector('.lw-drawer [aria-label="Close"]').click();
  await new Promise((resolve) => setTimeout(resolve, 100));
  return time;
}
