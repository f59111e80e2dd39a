import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Web } from './support/web.mjs';
import { World, call, scripted, tier, until } from './support/world.mjs';

const routeOf = ({ model, reasoning_effort }) => `${model}@${reasoning_effort}`;

test('a parent', async (t) => {
  const ladder = [
    tier('strong', 'max'),
    tier('flaky', 'high', { ceiling: 6 }),
    tier('weak', 'low', { ceiling: 3 }),
    { id: 'codex', worker: 'gpt', ceiling: 1 },
    { id: 'absent', provider: 'nobody', model: 'none', ceiling: 1 },
  ];
  const supa = { ladder, tierRetryDelayMs: 10, coalesceMs: 600_000 };
  const world = await World.create(t, { supa });
  const web = await Web.start(world);

  await t.test("gets each tier's model and effort, and a Codex tier's result in the same inbox", async () => {
    const parent = await web.parent('router');
    const children = [
      await parent.spawn({ brief: 'Easy. @@say easy done', difficulty: 2 }),
      await parent.spawn({ brief: 'Hard. @@say hard done', difficulty: 9 }),
      await parent.spawn({ brief: scripted('@@say codex done'), difficulty: 1 }),
      await parent.spawn({ brief: 'Inherited. @@say inherited done' }),
    ];
    for (const { job } of children) await world.untilJobIs(job, 'completed');
    assert.deepEqual(world.childSteps('Easy.').map(routeOf), ['model-weak@low']);
    assert.deepEqual(world.childSteps('Hard.').map(routeOf), ['model-strong@max']);
    assert.deepEqual(world.childSteps('Inherited.').map(routeOf), [routeOf(await parent.turn())]);
    const reports = await parent.drain();
    for (const name of ['easy', 'hard', 'codex', 'inherited']) assert.match(reports, new RegExp(`^${name} done$`, 'm'));
    assert.match(await parent.use('supa_models', { action: 'list' }), /absent .* unavailable: .*nobody/);
    assert.deepEqual(await parent.notices(), []);
  });

  await t.test('reads why a failing tier was retried, marked and left', async () => {
    const parent = await web.parent('patient');
    const reports = await parent.lead({ brief: 'Doomed. @@fail 401 @@only model-flaky @@say rescued', difficulty: 5 });
    const routes = world.childSteps('Doomed.').map(routeOf);
    assert.deepEqual(routes, ['model-flaky@high', 'model-flaky@high', 'model-weak@low']);
    assert.match(reports, /`flaky` .*Incorrect API key.* is marked, so the job moved to `weak`[^]*rescued/);
    assert.match(await parent.use('supa_models', { action: 'list' }), /flaky .* marked: /);
    assert.match(await parent.use('supa_models', { action: 'retry', id: 'flaky' }), /works[^]*flaky .* usable/);
  });

  await t.test("has no tier marked for a task's fault, the config's, or an empty balance", async () => {
    const parent = await web.parent('fair');
    for (const [brief, settings, story] of [
      ['@@stop refusal', {}, /\(refusal: .* is not marked/],
      ['@@stop max_tokens', {}, /\(context: .* is not marked/],
      ['@@fail context', {}, /\(context: .* is not marked/],
      ['Anything.', { childPreset: 'missing' }, /\(config: .*missing.* is not marked/],
      ['Anything.', { spawnProvider: 'missing' }, /\(config: .*missing.* is not marked/],
      ['@@fail billing', {}, /\(quota: .* is cooling down/],
    ]) {
      world.configure({ supa: { ...supa, ...settings } });
      assert.match(await parent.lead({ brief, route: 'strong' }), story);
    }
  });

  await t.test('answers the question of a child that is running, and of one that is idle', async () => {
    const parent = await web.parent('oracle');
    const request = call('supa_context_request', { question: 'Which key?' });
    const brief = `${request}@@shell ${world.gate('asked')}\n@@recall KEY`;
    const { child, job } = await parent.spawn({ brief, difficulty: 2 });
    await until('the child has asked', () => world.childSteps('the answer wakes you').length > 0);
    assert.match(await parent.drain(), /\(question\):\n```\nWhich key\?/);
    assert.match(await parent.use('supa_context_supply', { agent_id: child, text: 'KEY=first' }), new RegExp(job));
    world.release('asked');
    await world.untilJobIs(job, 'completed');
    assert.match(await parent.drain(), /KEY=first/);

    const woken = await parent.use('supa_context_supply', { agent_id: child, text: '@@recall KEY' });
    await world.untilJobIs(woken.match(/ext-\d+/)[0], 'completed');
    assert.match(await parent.drain(), /KEY=first/);
    assert.equal(routeOf(world.childSteps('Which key?').at(-1)), 'model-weak@low');
  });

  await t.test('stops a child, and goes on with it', async () => {
    const parent = await web.parent('stopper');
    const { child, job } = await parent.spawn({ brief: `WORD=kept @@shell echo > begun; ${world.gate('never')}` });
    await until('the child is at work', () => world.read('project/begun'));
    await parent.use('supa_stop', { child });
    await world.untilJobIs(job, 'canceled');
    assert.match(await parent.lead({ continue: child, brief: '@@recall WORD' }), /canceled[^]*WORD=kept/);
  });

  await t.test('passes on its last messages, and ledger text stays text', async () => {
    const parent = await web.parent('writer');
    const { messages } = await parent.turn(call('supa_context', { action: 'write', text: 'Keep {{x}} and {{ as is.' }));
    assert.match(messages.at(-1).content, /Notes in the ledger: 1[^]*Keep \{\{x\}\} and \{\{ as is\./);
    await parent.turn('@@say A thing to remember.');
    assert.match(await parent.lead({ brief: 'Informed.', transcript_messages: 2 }), /is completed/);
    const seen = JSON.stringify(world.childSteps('Informed.')[0].messages);
    assert.match(seen, /assistant: A thing to remember\..*Keep \{\{x\}\}/);
    assert.doesNotMatch(seen, /say A thing/);
  });
});
