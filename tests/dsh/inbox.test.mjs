import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { test } from 'node:test';

import { Web } from './support/web.mjs';
import { World, call, tier, until } from './support/world.mjs';

const killDaemon = async (world) => process.kill((await world.laneway('daemon', 'status')).pid, 'SIGKILL');

test('twenty children that report together cause one wake', async (t) => {
  const world = await World.create(t, { supa: { maxChildren: 20 } });
  const parent = await (await Web.start(world)).parent('lead');
  const spawns = Array.from({ length: 20 }, (_, index) =>
    call('supa_spawn', { label: `c${index}`, brief: `${call('supa_report', { text: `news ${index}` })}@@say done` }),
  );
  // The parent stays busy until all have ended, so that nothing depends on how fast they are.
  const tag = await parent.send(`${spawns.join('')}@@shell ${world.gate('ended')}`);
  for (let job = 1; job <= 20; job++) await world.untilJobIs(`ext-${job}`, 'completed');
  world.release('ended');
  await parent.untilAnswered(tag);
  await parent.untilAnswered('Reports pending');

  assert.equal((await parent.events()).filter(({ type }) => type === 'turn/start').length, 3);
  assert.match(await parent.drain(), /Drained: 40\. Remaining: 0\./);
  assert.deepEqual(await parent.notices(), ['[laneway] Reports pending: 40, from 20 of your children']);
});

test('reports survive a kill of DSH and the daemon, and an interrupted child goes on', async (t) => {
  const world = await World.create(t, { supa: { ladder: [tier('only', 'low')], coalesceMs: 600_000 } });
  let web = await Web.start(world);
  let parent = await web.parent('lead');
  const reports = ['one', 'two', 'three'].map((text) => call('supa_report', { text })).join('');
  const brief = `${reports}@@shell echo run >> effects; ${world.gate('never')}\n@@say resumed`;
  const { job } = await parent.spawn({ brief, difficulty: 5 });
  await until('the child is at work', () => world.read('project/effects'));

  // A daemon that comes back attaches to the running child.
  await killDaemon(world);
  assert.match(await parent.use('supa_inbox', { action: 'stats' }), /Pending: 3\./);
  assert.equal((await world.laneway('show', job)).attempts, 1);

  await web.stop('SIGKILL');
  await killDaemon(world);
  world.release('never');
  web = await Web.start(world);
  parent = await web.open('lead');
  await world.untilJobIs(job, 'completed');
  const last = world.childSteps('was interrupted').at(-1);
  assert.deepEqual([last.model, last.reasoning_effort], ['model-only', 'low']);
  assert.equal(world.read('project/effects'), 'run\n');
  const words = (await parent.drain()).match(/^(one|two|three|resumed)$/gm);
  assert.deepEqual(words, ['one', 'two', 'three', 'resumed']);
  assert.match(await parent.drain(), /Drained: 0\./);
  assert.deepEqual(await parent.notices(), []);
});

test('children that a shutdown interrupted go on, whether or not they had begun work', async (t) => {
  const world = await World.create(t, { supa: { coalesceMs: 600_000 } });
  const web = await Web.start(world);
  let parent = await web.parent('lead');
  await parent.spawn({ brief: `@@shell echo > begun; ${world.gate('never')}` });
  await until('one child is at work', () => world.read('project/begun'));
  await parent.spawn({ brief: 'Thinking. @@stall 3000' });
  await until('the other waits for its model', () => world.childSteps('Thinking.').length > 0);
  await web.stop('SIGTERM');

  parent = await (await Web.start(world)).open('lead');
  for (const job of ['ext-1', 'ext-2']) {
    const { status, attempts } = await world.laneway('wait', job);
    assert.deepEqual([status, attempts], ['completed', 2]);
  }
  assert.match(await parent.drain(), /Drained: 2\./);
  assert.deepEqual(await parent.notices(), []);
});

test('a notice that a reply covers is shown only to a session that has lost the reply', async (t) => {
  const world = await World.create(t);
  let web = await Web.start(world);
  await (await web.create('owner')).turn();
  await web.stop('SIGTERM');
  const copy = (from, to) => {
    rmSync(world.path(to), { recursive: true, force: true });
    cpSync(world.path(from), world.path(to), { recursive: true });
  };
  copy('dsh/sessions', 'without-reply');

  // The job ends while DSH is frozen, so this copy of the store has a notice that nobody has acknowledged.
  web = await Web.start(world);
  const reply = (await web.open('owner')).use('delegate_sh', { task: world.gated('answer'), foreground: true });
  await world.untilJobIs('ext-1', 'running');
  void web.stop('SIGSTOP');
  world.release('answer');
  await world.untilJobIs('ext-1', 'completed');
  await killDaemon(world);
  copy('laneway/store', 'unacknowledged');
  void web.stop('SIGCONT');
  assert.match(await reply, /Job ext-1[^]*completed/);

  const noticesAfterRestart = async () => {
    await world.laneway('daemon', 'stop');
    copy('unacknowledged', 'laneway/store');
    web = await Web.start(world);
    const session = await web.open('owner');
    // Notices come in order, so the first has been dealt with once this one is there.
    const job = (await session.use('delegate_sh', { task: 'Quick.' })).match(/ext-\d+/)[0];
    await session.untilAnswered(`${job} in lane sh is completed`);
    return (await session.notices()).filter((notice) => notice.includes('ext-1 '));
  };
  await web.stop('SIGKILL');
  assert.deepEqual(await noticesAfterRestart(), []);
  await web.stop('SIGKILL');
  copy('without-reply', 'dsh/sessions');
  assert.deepEqual(await noticesAfterRestart(), ['[laneway] ext-1 in lane sh is completed']);
});
