import assert from 'node:assert/strict';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { test } from 'node:test';

import { Browser, press, see, titledSession } from './support/browser.mjs';
import { Web } from './support/web.mjs';
import { World, tier, until } from './support/world.mjs';

test('the Settings page and the routes', async (t) => {
  const ladder = [{ id: 'codex', worker: 'gpt' }, tier('flash', 'high'), { id: 'shell', worker: 'sh', ceiling: 3 }];
  const world = await World.create(t, { supa: { ladder, tierRetryDelayMs: 10, coalesceMs: 600_000 } });
  const web = await Web.start(world);
  const session = await titledSession(web, 'Chores');
  const browser = await Browser.open(t, web);
  await browser.acknowledge();
  await browser.enter('Chores');
  const settings = await browser.settings();
  const section = (name) => settings.getByRole('region', { name, exact: true });
  const row = (name) => section('Ladder').getByRole('listitem', { name });
  const config = () => JSON.parse(world.read('laneway/config.json'));
  const order = (...ids) =>
    until(
      `the order is ${ids}`,
      () =>
        config()
          .supa.ladder.map(({ id }) => id)
          .join() === ids.join(),
    );
  const saved = (scope) => press(scope, 'Save').then(() => scope.getByRole('form').waitFor({ state: 'detached' }));

  await t.test("a lane is edited with its product's own models, and its next job uses that", async () => {
    const lane = section('Lanes').getByRole('article', { name: 'gpt' });
    await press(lane, 'Edit');
    await lane.getByRole('textbox', { name: 'Role' }).fill('Reviews code');
    await lane.getByRole('option', { name: /^gpt-/ }).first().waitFor({ state: 'attached' });
    const [model] = await lane.getByRole('combobox', { name: 'Model' }).selectOption({ index: 2 });
    await lane.getByRole('combobox', { name: 'Effort' }).selectOption('high');
    await saved(lane);
    await see(lane, `${model} · high · Reviews code`);
    const used = JSON.parse((await world.laneway('run', '--lane', 'gpt', '@@limits 42 7 @@inspect')).resultText);
    assert.deepEqual([used.model, used.effort], [model, 'high']);
  });

  await t.test('the plan, the products and the config are shown', async () => {
    await see(section('Quota'), '42% used');
    await see(section('Quota'), /^Resets in/);
    await see(section('Products').getByRole('article', { name: 'Codex' }), 'Signed in');
    await see(section('Files'), world.path('laneway/config.json'));
  });

  await t.test('a lane is added, with the reason for a refusal, and removed', async () => {
    const lanes = section('Lanes');
    await press(lanes, 'Add lane');
    await lanes.getByRole('combobox', { name: 'Product' }).selectOption('sh');
    await lanes.getByRole('textbox', { name: 'Name' }).fill('no spaces');
    await press(lanes, 'Save');
    await see(lanes.getByRole('alert'), 'is not a lane id');
    await lanes.getByRole('textbox', { name: 'Name' }).fill('extra');
    await saved(lanes);
    assert.deepEqual(config().lanes.at(-1), { id: 'extra', worker: 'sh' });
    await press(lanes.getByRole('article', { name: 'extra' }), 'Remove');
    await press(lanes.getByRole('alertdialog'), 'Remove');
    await lanes.getByRole('article', { name: 'extra' }).waitFor({ state: 'detached' });
  });

  await t.test('the ladder is reordered and changed, and the dry run follows', async () => {
    await see(section('Ladder'), 'Goes to flash · falls back to shell');
    await press(row('flash'), 'Move up');
    await order('flash', 'codex', 'shell');
    await see(section('Ladder'), 'Goes to codex');
    await row('shell').getByRole('combobox', { name: 'Ceiling' }).selectOption('6');
    await see(section('Ladder'), 'Goes to shell');
    await row('shell').getByRole('switch').click();
    await see(section('Ladder'), 'Goes to codex');
    await section('Ladder').getByRole('slider').fill('10');
    await see(section('Ladder'), 'Goes to flash');

    await press(section('Ladder'), 'Add tier');
    await section('Ladder').getByRole('combobox', { name: 'Runs on' }).selectOption({ label: 'DSH · DeepSeek' });
    await section('Ladder').getByRole('combobox', { name: 'Model' }).selectOption('deepseek-v4-flash');
    await saved(section('Ladder'));
    assert.deepEqual(config().supa.ladder[3], { id: 't1', provider: 'deepseek-official', model: 'deepseek-v4-flash' });
  });

  await t.test('the keyboard is enough', async () => {
    const { keyboard } = browser.page;
    const hasFocus = (control) => control.evaluate((element) => element === document.activeElement);
    const reach = async (control, key = 'Tab') => {
      for (let presses = 0; !(await hasFocus(control)); presses++) {
        assert.ok(presses < 60, `${key} does not reach ${control}`);
        await keyboard.press(key);
      }
    };
    const lane = section('Lanes').getByRole('article', { name: 'sh', exact: true });
    const edit = lane.getByRole('button', { name: 'Edit' });
    await settings.getByRole('button', { name: 'Laneway', exact: true }).focus();
    await reach(edit);
    await keyboard.press('Enter');
    await reach(lane.getByRole('textbox', { name: 'Role' }));
    await keyboard.type('Runs scripts\n');
    await see(lane, 'Default model · Runs scripts');
    await until('the focus is back on Edit', () => hasFocus(edit));

    await reach(row('shell').getByRole('switch'));
    await keyboard.press('Space');
    await see(row('shell'), /^Usable$/);
    const down = row('shell').getByRole('button', { name: 'Move down' });
    await reach(down, 'Shift+Tab');
    await keyboard.press('Enter');
    await order('flash', 'codex', 't1', 'shell');
    await see(row('shell'), /^4$/);
    assert.ok(await hasFocus(down), 'the focus moves with the tier');

    await reach(section('Ladder').getByRole('slider'));
    await see(section('Ladder'), 'Goes to flash');
    await keyboard.press('Home');
    await see(section('Ladder'), 'Goes to shell');
  });

  await t.test("a change for one workspace leaves the others' ladder alone", async () => {
    await section('Ladder').getByRole('combobox', { name: 'Workspace' }).selectOption('project');
    await see(section('Ladder'), 'shares its ladder');
    await press(row('shell'), 'Remove');
    await press(row('shell').getByRole('alertdialog'), 'Remove');
    await row('shell').waitFor({ state: 'detached' });
    const { ladder: common, workspaces } = config().supa;
    assert.deepEqual([common.length, workspaces[world.project].ladder.length], [4, 3]);
  });

  await t.test('a scan is free, and a pin warns before it calls', async () => {
    const [catalogue, spent] = [section('Model catalogue'), world.requests('/responses').length];
    await press(catalogue, 'Scan');
    await see(catalogue.getByRole('article', { name: 'gpt' }), /^gpt-/);
    await press(catalogue.getByRole('group', { name: "The ladder's tiers" }), 'Pin');
    await see(catalogue, 'costs quota or money');
    assert.equal(world.requests('/responses').length, spent);
    await press(catalogue, 'Make the calls');
    await see(catalogue.getByRole('status'), 'Works');
    assert.equal(world.requests('/responses').length, spent + 1);
  });

  await t.test('a red tier is retried, on a product and inside DSH', async () => {
    await session.use('supa_session', { action: 'enable' });
    for (const [route, status] of Object.entries({ codex: 400, flash: 401 })) {
      await session.lead({ route, brief: `@@fail ${status}` });
      await see(row(route), /^Marked$/);
      await press(row(route), 'Retry');
      await see(row(route), /^Usable$/);
      await see(row(route).getByRole('status'), 'Works');
    }
  });

  await t.test('a mistake in the config is shown until it is mended', async () => {
    const good = world.read('laneway/config.json');
    world.write('laneway/config.json', '{ "lanes": 3 }');
    await see(settings.getByRole('alert'), /config\.json[^]*lanes/);
    world.write('laneway/config.json', good);
    await row('codex').waitFor();
  });

  await t.test('none of that has logged an error', () => assert.deepEqual(browser.errors, []));

  await t.test('it speaks Chinese when DSH does', async () => {
    const chinese = await (await Browser.open(t, web, { locale: 'zh-CN' })).settings();
    await see(chinese.getByRole('region', { name: '额度' }), '已用 42%');
  });

  /** `fetch` would not send another `Host`. */
  const status = async (path, headers, body) => {
    const options = { method: body ? 'POST' : 'GET', headers: { 'content-type': 'application/json', ...headers } };
    const [response] = await once(request(`${web.url}/laneway/${path}`, options).end(body), 'response');
    return response.destroy().statusCode;
  };
  const job = await world.laneway('run', '--lane', 'sh', 'Write.\n$ echo hello > "$out/a.txt"');
  const artifact = (name) => `artifact?${new URLSearchParams({ job: job.id, path: `${job.jobDir}/out/${name}` })}`;

  await t.test('a foreign Origin, Host or content type is refused, and nothing is done', async () => {
    const submit = JSON.stringify({ method: 'submit', params: { text: 'Count me.', lane: 'sh' } });
    const foreign = [
      { origin: 'http://foreign.invalid' },
      { origin: 'http://127.0.0.1:1' },
      { origin: 'null' },
      { host: `foreign.invalid:${web.port}`, origin: `http://foreign.invalid:${web.port}` },
      { host: '127.0.0.1.foreign.invalid' },
      { 'sec-fetch-site': 'cross-site' },
      { 'sec-fetch-site': 'same-site' },
    ];
    for (const [path, body] of [['act', submit], ['watch', '[]'], ['providers'], [artifact('a.txt')]]) {
      for (const headers of foreign) assert.equal(await status(path, headers, body), 403, JSON.stringify(headers));
      if (body) assert.equal(await status(path, { 'content-type': 'text/plain' }, body), 415);
      assert.equal(await status(path, { origin: web.url }, body), 200);
    }
    assert.equal((await world.laneway('jobs')).filter(({ task }) => task === 'Count me.').length, 1);
  });

  await t.test("nothing outside a job's directory is served, and bad requests harm nothing", async () => {
    symlinkSync(world.path('laneway/config.json'), `${job.jobDir}/out/link.txt`);
    for (const name of ['link.txt', '../../../../../laneway/config.json'])
      assert.equal(await status(artifact(name)), 400);
    for (const body of ['{', '3', '[null]']) assert.equal(await status('watch', {}, body), 400);
    assert.equal(await status(artifact('a.txt')), 200);
  });
});
