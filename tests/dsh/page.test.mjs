import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { Browser, press, see, titledSession } from './support/browser.mjs';
import { runSync } from './support/install.mjs';
import { Web } from './support/web.mjs';
import { World, call, scripted, until } from './support/world.mjs';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('a person follows and steers jobs from the page', async (t) => {
  const world = await World.create(t, { supa: { coalesceMs: 600_000, ladder: [{ id: 'codex', worker: 'gpt' }] } });
  let web = await Web.start(world);
  const session = await titledSession(web, 'Chores');
  const browser = await Browser.open(t, web);
  const { page, drawer, dock } = browser;
  const turn = (job) => drawer.getByRole('article', { name: job, exact: true });
  await browser.acknowledge();
  await browser.enter('Chores');

  await t.test('a delegated job appears above the composer, and streams', async () => {
    await page.getByRole('switch', { name: 'SupA' }).waitFor();
    assert.equal(await dock.count(), 0);
    const draw = `echo ${PIXEL} | base64 -d > ${world.path('lanes/gpt/jobs/ext-1/out/dot.png')}`;
    const steps = `@@think Mull it over @@shell seq -f row%g 50 @@shell ${world.gate('draw')}; ${draw} @@say Drawn`;
    await page
      .getByRole('textbox', { name: 'Message the agent' })
      .fill(call('delegate_gpt', { task: scripted(`WORD=kiwi ${steps}`) }));
    await page.keyboard.press('Enter');
    await press(dock, /^ext-1 .* Running/);

    const log = turn('ext-1');
    await log.getByRole('button', { name: /Reasoning.*Mull it over/ }).waitFor();
    await log.getByRole('button', { name: /until \[/ }).waitFor();
    assert.equal(await log.getByText('row50').count(), 0);
    await press(log, /seq -f/);
    await see(log, 'row50');
    world.release('draw');
    await see(log, /^Drawn$/);
    await see(dock, 'Completed');
  });

  await t.test('its image shows as an image', async () => {
    const image = turn('ext-1').getByRole('img', { name: 'dot.png' });
    assert.equal(await image.evaluate((element) => element.decode().then(() => element.naturalWidth)), 1);
  });

  await t.test('a reply is in its thread, and a new session is not', async () => {
    await browser.say('@@recall WORD');
    await see(turn('ext-2'), /^(WORD=)?kiwi$/);
    await press(drawer, 'New session');
    await browser.say('@@recall WORD');
    await see(turn('ext-3'), 'WORD unknown');
  });

  await t.test('a running turn is steered, and a job cancelled and resumed', async () => {
    await see(turn('ext-3'), 'Completed');
    await browser.say(`@@shell ${world.gate('steer')}`);
    await turn('ext-4')
      .getByRole('button', { name: /until \[/ })
      .waitFor();
    await browser.say('@@say Steered');
    await see(turn('ext-4'), '@@say Steered');
    world.release('steer');
    await see(turn('ext-4'), /^Steered$/);
    await see(turn('ext-4'), 'Completed');

    await browser.say('@@hang');
    await see(turn('ext-5'), 'Running');
    await press(turn('ext-5'), 'Cancel job');
    await see(turn('ext-5'), 'Canceled');
    await press(await browser.details('ext-5'), 'Resume');
    await browser.say('@@say Resumed');
    await see(turn('ext-6'), /^Resumed$/);
    assert.equal((await world.laneway('show', 'ext-6')).parentJobId, 'ext-5');
  });

  await t.test('the pill switches the ladder on and off, and children are listed', async () => {
    const pill = (checked) => page.getByRole('switch', { name: 'SupA', checked });
    await pill(false).click();
    await pill(true).waitFor();
    await session.spawn({ label: 'Scout', brief: '@@say Found it', difficulty: 3 });
    await browser.show('Children');
    const child = drawer.getByRole('article', { name: 'Scout' });
    await see(child, /^codex/);
    await press(child, /^Result/);
    await see(child, 'Found it');
    await pill(true).click();
    await pill(false).waitFor();
    assert.match(await session.use('supa_session', { action: 'status' }), /the ladder is off/);
  });

  await t.test('a held job shows the numbers, and quota and credits each need a click', async () => {
    await browser.show('Conversation');
    await world.laneway('run', '--lane', 'gpt', '@@limits 100 40 50');
    await see(turn('ext-8'), /Completed|Held/);
    await world.laneway('cancel', 'ext-8');
    await browser.say('@@limits 100 40 49 @@say Paid');
    const hold = turn('ext-9').getByRole('group', { name: 'This job needs your approval' });
    await see(hold, '100% used');
    await see(hold, '50 paid credits left');
    const spent = world.requests('/responses').length;
    await press(hold, 'Use the remaining quota');
    await hold.getByRole('button', { name: 'Use the remaining quota' }).waitFor({ state: 'detached' });
    assert.deepEqual((await world.laneway('show', 'ext-9')).needs, ['credits']);
    assert.equal(world.requests('/responses').length, spent);
    await press(hold, 'Spend paid credits');
    await see(turn('ext-9'), /^Paid$/);
  });

  await t.test('a checked job in a worktree shows its diff, which can be applied', async () => {
    const git = (...args) =>
      runSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...args], { cwd: world.project });
    git('init', '-q');
    git('commit', '-q', '--allow-empty', '-m', 'Start');
    await drawer.getByRole('combobox', { name: 'Lane' }).selectOption('sh');
    await drawer.getByRole('textbox', { name: 'Check' }).fill('test -s note.txt');
    await drawer.getByRole('checkbox', { name: 'In a git worktree' }).check();
    await browser.say('Write a note.\n$ echo hello > note.txt');
    await see(turn('ext-10'), 'Verified');
    await press(turn('ext-10'), 'Review changes');
    await see(drawer.getByRole('region', { name: 'Checks' }), 'test -s note.txt');
    await see(drawer, '+hello');
    assert.equal(world.read('project/note.txt'), '');
    await press(drawer, 'Apply');
    await see(drawer, /· Applied to/);
    assert.equal(world.read('project/note.txt'), 'hello\n');
  });

  await t.test('markup in a task, a result and a file name stays text', async () => {
    const markup = '<img src=x onerror=alert(1)>';
    const answer = `${markup} ![leak](${web.url}/leak)`;
    await world.laneway('run', '--lane', 'sh', `${markup}\n$ touch "$out/${markup}"; answer='${answer}'`);
    const details = await browser.details('ext-11');
    for (const name of ['Task', 'Result', 'Artifacts']) await see(details.getByRole('region', { name }), markup);
    await press(details, 'Conversation');
    await turn('ext-11').getByRole('link', { name: 'leak' }).waitFor();
    await turn('ext-11').getByRole('link', { name: markup }).waitFor();
    assert.equal(await page.locator('img[src="x"], img[src$="/leak"]').count(), 0);
  });

  await t.test("a worker's HTML and SVG do not run", async () => {
    const script = '<script>localStorage.ran=1</script>';
    const svg = `<svg xmlns="http://www.w3.org/2000/svg">${script}</svg>`;
    await world.laneway('run', '--lane', 'sh', `Draw.\n$ echo '${script}' >"$out/a.html"; echo '${svg}' >"$out/a.svg"`);
    const details = await browser.details('ext-12');
    for (const name of ['a.html', 'a.svg']) {
      const [tab] = await Promise.all([page.waitForEvent('popup'), details.getByRole('link', { name }).click()]);
      await tab.waitForLoadState();
      assert.equal(await tab.evaluate('origin'), 'null');
      await tab.close();
    }
    assert.equal(await page.evaluate('localStorage.ran'), undefined);
  });

  await t.test('jobs are filtered and paged, and the timeline leads to them', async () => {
    for (let count = 0; count < 20; count++) await world.laneway('run', '--lane', 'sh', 'One of many.');
    const rows = drawer.getByRole('button', { name: /ext-\d+ ·/ });
    const listed = (count) => until(`${count} jobs are listed`, async () => (await rows.count()) === count);
    await browser.show('Jobs');
    await listed(25);
    await press(drawer, 'Older');
    await listed(7);
    await press(drawer, 'This session');
    await listed(2);
    await press(drawer, 'This session');
    await drawer.getByRole('combobox', { name: 'Status' }).selectOption('failed');
    await see(drawer, 'No job matches');
    await drawer.getByRole('combobox', { name: 'Status' }).selectOption('');
    await drawer.getByRole('combobox', { name: 'Lane' }).selectOption('gpt');
    await listed(8);
    await browser.show('Timeline');
    await drawer
      .getByRole('group', { name: 'gpt' })
      .getByRole('button', { name: /^ext-1 ·/ })
      .press('Enter');
    await see(drawer.getByRole('region', { name: 'Result' }), 'Drawn');
    await press(drawer, 'Close');
  });

  await t.test('the keyboard is enough', async () => {
    const keys = async (...names) => {
      for (const name of names) await page.keyboard.press(name);
    };
    const focused = () => page.evaluate('document.activeElement.ariaLabel ?? document.activeElement.textContent');
    await page.getByRole('button', { name: 'Laneway', exact: true }).focus();
    await keys('Enter', 'Tab', 'Tab', 'ArrowRight');
    await see(drawer.getByRole('article', { name: 'gpt' }), 'Last used');
    await keys('ArrowRight');
    await see(drawer, 'One of many.');
    await keys('Tab', 'Tab', 'Tab', 'Tab', 'Enter');
    await drawer.getByRole('region', { name: 'ext-32' }).waitFor();
    await keys('Escape');
    assert.match(await focused(), /ext-32 ·/);
    await keys('Escape');
    assert.equal(await focused(), 'Laneway');
    assert.equal(await drawer.count(), 0);
  });

  await t.test('it goes on after the daemon is killed, without a request of its own', async () => {
    await browser.show('Conversation');
    await browser.say(world.gated('restart'));
    await see(turn('ext-33'), 'Running');
    await turn('ext-33').getByRole('button', { name: 'Prompt' }).waitFor();
    const asked = [];
    page.on('request', (request) => request.url().includes('/laneway/') && asked.push(request.url()));
    process.kill((await world.laneway('daemon', 'status')).pid, 'SIGKILL');
    world.release('restart');
    await see(turn('ext-33'), /^restart$/);
    await see(turn('ext-33'), 'Completed');
    assert.deepEqual(asked, []);
  });

  await t.test('a long conversation opens at its end, and gives the rest on request', async () => {
    const line = (_, index) =>
      JSON.stringify({ attempt: 1, seq: index + 1, at: 0, type: 'text', text: `Step ${index}` });
    world.write('laneway/logs/ext-33.1.jsonl', `${Array.from({ length: 100 }, line).join('\n')}\n`);
    await browser.show('Lanes');
    await browser.show('Conversation');
    const steps = turn('ext-33').getByText(/^Step \d+$/);
    await see(turn('ext-33'), 'Step 99');
    assert.equal(await steps.count(), 60);
    await press(turn('ext-33'), 'Show earlier steps');
    await see(turn('ext-33'), 'Step 0');
    assert.deepEqual(
      await steps.allTextContents(),
      Array.from({ length: 100 }, (_, index) => `Step ${index}`),
    );
  });

  await t.test("one task goes to two lanes, and a worker's question is answered", async () => {
    await press(drawer, 'New session');
    await press(drawer.getByRole('group', { name: 'Also on' }), 'gpt');
    await browser.say(`@@limits 10 10 ${call('supa_context_request', { question: 'Which port?' })}`);
    await press(turn('ext-34'), 'ext-34');
    await press(drawer.getByRole('region', { name: 'The same task on each lane' }), /^gpt/);
    for (const need of ['Use the remaining quota', 'Spend paid credits']) await press(drawer, need);
    await see(drawer.getByRole('group', { name: 'The worker has a question' }), 'Which port?');
    await browser.say('Port 4321');
    await see(drawer.getByRole('region', { name: 'Result', exact: true }), 'Port 4321');
    await press(drawer, 'Discard');
    await press(drawer.getByRole('alertdialog'), 'Discard');
    await see(drawer, 'Discarded');
    await press(drawer, 'Back');
  });

  await t.test('refuted work cannot be applied, and an edit makes its verdict stale', async () => {
    const options = ['--lane', 'sh', '--worktree', '--check', 'grep -q right note.txt', '--repairs', '0'];
    const { id, worktree } = await world.laneway('run', ...options, 'Guess.\n$ echo wrong > note.txt');
    const details = await browser.details(id);
    await see(details, 'Refuted');
    await see(details, 'This cannot be applied');
    await see(details, '+wrong');
    assert.equal(await details.getByRole('button', { name: 'Apply' }).count(), 0);

    writeFileSync(join(worktree.path, 'note.txt'), 'right\n');
    await world.laneway('diff', id);
    await see(details, 'Changed since its checks');
    await see(details, '+right');
    await world.laneway('check', id);
    await details.getByRole('button', { name: 'Apply' }).waitFor();
    assert.equal(await details.getByText('This cannot be applied').count(), 0);
    await press(drawer, 'Back');
  });

  await t.test('a check that could not run is a warning, and a job in place has a diff', async () => {
    const task = 'Add.\n$ echo more >> note.txt';
    const { id, checks } = await world.laneway('run', '--lane', 'sh', '--check', 'no-such-tool', task);
    const details = await browser.details(id);
    const remedy = checks[0].remedy.replaceAll('`', '');
    await see(details.getByRole('region', { name: 'Checks' }).locator('[data-tone=warning]'), remedy);
    assert.equal(await details.locator('[data-tone=error]').count(), 0);
    await see(details, '+more');
    await see(details, /· Made directly in/);
    await world.laneway('undo', id);
    await see(details, /· Undone/);
    await browser.show('Conversation');
  });

  await t.test('none of that has logged an error', () => assert.deepEqual(browser.errors, []));

  await t.test('the page comes back after DSH does', async () => {
    await web.stop('SIGKILL');
    await see(drawer, 'Reconnecting');
    await world.laneway('run', '--lane', 'sh', 'Meanwhile.');
    web = await Web.start(world, web.port);
    await see(turn('ext-38'), 'Completed');
    assert.equal(await drawer.getByText('Reconnecting').count(), 0);
  });

  await t.test('a worker that says that it is blocked is no plain success', async () => {
    const { id } = await world.laneway('run', '--lane', 'sh', "Try.\n$ answer='BLOCKERS: No key'");
    await see(turn(id), 'Completed with blockers');
    await see(turn(id).getByRole('group', { name: 'The worker says that it is blocked' }), 'No key');
  });

  await t.test('a job that is past its end time needs a click, and is then reviewed and landed', async () => {
    const git = (...args) => runSync('git', args, { cwd: world.project }).trim();
    git('config', 'user.name', 't');
    git('config', 'user.email', 't@t');
    const first = await world.laneway('run', '--lane', 'sh', 'First.');
    await see(turn(first.id), 'Completed');
    await press(drawer, 'New session');
    await drawer.getByRole('textbox', { name: 'Check' }).fill('test -s late.txt');
    await press(drawer, /^More options/);
    await drawer.getByRole('textbox', { name: 'Starts after' }).fill(first.id);
    await drawer.getByRole('combobox', { name: 'Reviewer' }).selectOption('sh');
    await drawer.getByRole('textbox', { name: 'Onto branch' }).fill('night');
    await drawer.getByLabel('Until').fill('2020-01-01T07:00');
    await drawer.getByRole('textbox', { name: 'Budget' }).fill('2M');
    // The reviewer is shown the task, and so runs this line too.
    const task = "Late.\n$ [ -e late.txt ] && answer='VERDICT: approve' || echo late > late.txt";
    await browser.say(task);
    await see(drawer, 'a budget in tokens cannot be kept');
    await drawer.getByRole('textbox', { name: 'Budget' }).fill('');
    await browser.say(task);

    const id = `ext-${Number(first.id.slice('ext-'.length)) + 1}`;
    await see(turn(id), 'its time ended at');
    await press(turn(id), 'Go past the budget');
    const details = await browser.details(id);
    await see(details.getByRole('region', { name: 'Review', exact: true }), 'Approved by sh');
    await see(details, /· Landed on night/);
    await see(details, git('rev-parse', 'night'));
    await details.getByRole('button', { name: first.id }).waitFor();
  });
});
