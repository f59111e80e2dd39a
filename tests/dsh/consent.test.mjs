import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Web } from './support/web.mjs';
import { World, call, scripted, until } from './support/world.mjs';

test('only a person lets a job go on', async (t) => {
  const world = await World.create(t);
  const web = await Web.start(world);
  const session = await web.create('spender');

  await t.test('past the quota gate', async () => {
    await session.use('delegate_gpt', { task: scripted('@@limits 95 10'), foreground: true });
    const spent = world.requests('/responses').length;
    const again = { task: scripted('@@say allowed'), allow_quota: true };
    assert.match(await session.use('delegate_gpt', { ...again, foreground: true }), /ext-2 is held[^]*95%/);
    const card = await web.card();
    assert.match(card.questions[0].question, /ext-2.*95%/);
    await web.answer(card, { custom: 'Use the remaining quota' });

    assert.match(await session.use('delegate_gpt', again), /ext-2 is held/);
    const second = await web.card();
    assert.equal((await world.laneway('show', 'ext-2')).status, 'held');
    assert.equal(world.requests('/responses').length, spent);
    await web.answer(second, { selected: ['Use the remaining quota'] });
    await session.untilAnswered('ext-2 in lane gpt is completed');
    assert.equal(world.requests('/responses').length, spent + 1);
  });

  const outside = { task: 'Work elsewhere.', cwd: world.directory('elsewhere') };

  await t.test("outside the workspace, and a child's question is put in its root", async () => {
    const prompt = call('delegate_sh', outside);
    await session.use('subagent', { description: 'child', prompt, run_in_background: false });
    const card = await web.card();
    assert.equal(card.sessionId, session.id);
    await web.answer(card, { selected: ['Cancel the job'] });
    await world.untilJobIs('ext-3', 'canceled');
  });

  await t.test('from the command line, which takes the card away', async () => {
    await session.use('delegate_sh', outside);
    await web.card();
    await world.laneway('approve', 'ext-4');
    await until('the card is gone', () => web.cards.length === 0);
    await session.untilAnswered('ext-4 in lane sh is completed');
  });

  await t.test('and a headless run has nobody to ask', async () => {
    const { stdout } = await world.headless(call('delegate_sh', { ...outside, foreground: true }));
    assert.match(stdout, /ext-5 is held/);
    assert.equal((await world.laneway('show', 'ext-5')).status, 'held');
  });

  await t.test('and a card comes back after DSH does', async () => {
    await session.use('delegate_sh', outside);
    await web.card();
    await web.stop('SIGKILL');
    const next = await Web.start(world);
    await next.open(session.id);
    await next.answer(await next.card(), { selected: ['Allow this directory'] });
    await world.untilJobIs('ext-6', 'completed');
  });
});
