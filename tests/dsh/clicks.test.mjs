import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Browser, press, see, titledSession } from './support/browser.mjs';
import { Web } from './support/web.mjs';
import { World } from './support/world.mjs';

async function middleOf(button) {
  await button.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await button.boundingBox();
  return [x + width / 2, y + height / 2];
}

test('a click does only what it was aimed at', async (t) => {
  const world = await World.create(t);
  const config = () => JSON.parse(world.read('laneway/config.json'));
  // The stand-in takes its argument for a thread, and then prints one line that has the word `answer`.
  world.write('threads/models', '');
  const lister = { ...config().products.sh, models: { command: ['models'], pattern: '(answer)' } };
  world.configure({ products: { sh: lister, twin: { ...lister, tool: 'delegate_twin' } } });
  const web = await Web.start(world);
  await titledSession(web, 'Chores');
  const browser = await Browser.open(t, web);
  const { page, drawer } = browser;
  const button = (scope, name) => scope.getByRole('button', { name, exact: true });
  const devtools = await page.context().newCDPSession(page);
  /** A click that has its time with it, so that a slow machine cannot draw two apart. */
  const clickAt = async ([x, y], time) => {
    for (const type of ['mousePressed', 'mouseReleased']) {
      const event = { type, x, y, button: 'left', clickCount: 1, timestamp: time / 1000 };
      await devtools.send('Input.dispatchMouseEvent', event);
    }
  };
  await browser.acknowledge();
  await browser.enter('Chores');

  await t.test('a double click on the quota spends no credits', async () => {
    await world.laneway('run', '--lane', 'gpt', '--detach', '@@limits 100 40 50');
    await world.laneway('wait', 'ext-1');
    await world.laneway('cancel', 'ext-1');
    await world.laneway('run', '--lane', 'gpt', '--detach', '@@say Paid');
    await browser.details('ext-2');
    const [quota, credits] = ['Use the remaining quota', 'Spend paid credits'].map((name) => button(drawer, name));
    const [aim, place] = [await middleOf(quota), await middleOf(credits)];
    await page.mouse.click(...aim);
    await quota.waitFor({ state: 'hidden' });
    assert.deepEqual(await middleOf(credits), place);
    await page.mouse.click(...aim);
    assert.deepEqual((await world.laneway('show', 'ext-2')).needs, ['credits']);
    await credits.click();
    await see(drawer, /^Paid$/);
  });

  const settings = await browser.settings();
  const section = (name) => settings.getByRole('region', { name, exact: true });

  await t.test('a button that comes under the pointer takes no click at first', async () => {
    const lane = (name) => section('Lanes').getByRole('article', { name, exact: true });
    const aim = await middleOf(button(lane('gpt'), 'Remove'));
    await page.mouse.move(...aim);
    const before = Date.now();
    world.configure({ ...config(), lanes: config().lanes.toReversed() });
    await section('Lanes').getByRole('article').first().getByRole('heading', { name: 'sh' }).waitFor();
    assert.deepEqual(await middleOf(button(lane('sh'), 'Remove')), aim);
    await clickAt(aim, before);
    assert.equal(await settings.getByRole('alertdialog').count(), 0);
    await clickAt(aim, Date.now() + 2000);
    await press(lane('sh').getByRole('alertdialog'), 'Cancel');
  });

  await t.test('Pin calls the product whose card it is in, as often as its warning said', async () => {
    await press(section('Model catalogue'), 'Scan');
    const model = section('Model catalogue').getByRole('article', { name: 'twin' }).getByRole('group').first();
    await press(model, 'Pin');
    await see(model, /1 at most: twin · /);
    await press(model, 'Make the calls');
    await see(model.getByRole('status'), 'Works');
    const probes = (await world.laneway('jobs')).filter(({ lane }) => lane !== 'gpt');
    assert.deepEqual(
      probes.map(({ worker }) => worker),
      ['twin'],
    );
  });

  await t.test('a double click on Save opens nothing in the next lane', async () => {
    const [first, next] = await section('Lanes').getByRole('article').all();
    await press(first, 'Edit');
    await first.getByRole('option', { name: 'answer' }).waitFor({ state: 'attached' });
    const { x, y, width, height } = await button(first, 'Save').boundingBox();
    const aim = [x + width / 2, y + height / 2];
    // Which lane's Remove comes to be there depends on the fonts, so the next one's is put where that is sure.
    await button(next, 'Remove').evaluate((remove, [left, top]) => {
      Object.assign(remove.style, { position: 'fixed', left: `${left}px`, top: `${top}px`, visibility: 'hidden' });
    }, [x, y]);
    await page.addStyleTag({ content: '.lw-settings:not(:has(form)) .lw-danger { visibility: visible !important }' });
    const time = Date.now();
    await clickAt(aim, time);
    await first.getByRole('form').waitFor({ state: 'detached' });
    assert.ok(await button(next, 'Remove').evaluate((it, at) => document.elementsFromPoint(...at).includes(it), aim));
    await clickAt(aim, time + 200);
    assert.equal(await settings.getByRole('alertdialog').or(settings.getByRole('form')).count(), 0);
  });
});
