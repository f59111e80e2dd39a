import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { test } from 'node:test';

import { Web } from './support/web.mjs';
import { World, call, scripted, until } from './support/world.mjs';

const completed = (job, lane = 'sh') => `[laneway] ${job} in lane ${lane} is completed`;

test('a job that ends while DSH is down is announced once, and an open one is listed again', async (t) => {
  const world = await World.create(t);
  let web = await Web.start(world);
  let session = await web.create('owner');
  await session.turn(['early', 'late'].map((answer) => call('delegate_sh', { task: world.gated(answer) })).join(''));
  await web.stop('SIGTERM');
  world.release('early');
  await world.untilJobIs('ext-2', 'running');

  // This copy still has the notice, like a store whose acknowledgement was lost.
  await world.laneway('daemon', 'stop');
  cpSync(world.path('laneway/store'), world.path('unacknowledged'), { recursive: true });

  web = await Web.start(world);
  session = await web.open('owner');
  await session.untilAnswered(completed('ext-1'));
  assert.match(await session.use('job_list'), /^laneway-1 \[laneway\] running — ext-2 \(sh\)[^\n]*$/);
  await session.turn('Some history to compact. '.repeat(200));
  await session.command('/compact');
  await session.turn();
  await web.stop('SIGKILL');

  await world.laneway('daemon', 'stop');
  rmSync(world.path('laneway/store'), { recursive: true });
  cpSync(world.path('unacknowledged'), world.path('laneway/store'), { recursive: true });
  session = await (await Web.start(world)).open('owner');
  world.release('late');
  await session.untilAnswered(completed('ext-2'));
  const notices = (await session.notices()).filter((notice) => !notice.includes('still open'));
  assert.deepEqual(notices, [completed('ext-1'), completed('ext-2')]);
});

test('a notice that a busy session has not read survives a shutdown and a kill', async (t) => {
  const world = await World.create(t);
  let web = await Web.start(world);
  let session = await web.create('busy');
  for (const [job, signal] of [
    ['ext-1', 'SIGTERM'],
    ['ext-2', 'SIGKILL'],
  ]) {
    await session.use('delegate_sh', { task: world.gated(signal) });
    const tag = await session.send('@@stall');
    await until('the model is busy', () => world.steps(tag).length > 0);
    world.release(signal);
    await session.untilQueued(completed(job));
    await web.stop(signal);
    web = await Web.start(world);
    session = await web.open('busy');
    await session.untilQueued(completed(job));
    // The stalled prompt is still unanswered, and the model would stall on it again.
    await until('the model has the notice', () => world.steps(completed(job)).length > 0);
    await web.rpc('session.cancel', { sessionId: session.id });
    await session.turn('@@say awake');
  }
  assert.deepEqual(await session.notices(), [completed('ext-1'), completed('ext-2')]);
});

test('a daemon that is killed in the middle of jobs loses and repeats nothing', async (t) => {
  const world = await World.create(t);
  const session = await (await Web.start(world)).create('owner');
  const work = `echo once >> effects; ${world.gate('codex')}`;
  await session.use('delegate_gpt', { task: scripted(`@@shell ${work} @@say survived`) });
  const foreground = session.use('delegate_sh', { task: world.gated('waited'), foreground: true });
  await world.untilJobIs('ext-2', 'running');
  await until('Codex is at work', () => world.read('lanes/gpt/effects'));

  process.kill((await world.laneway('daemon', 'status')).pid, 'SIGKILL');
  world.release('waited');
  assert.match(await foreground, /Job ext-2[^]*completed[^]*waited/);
  world.release('codex');
  await session.untilAnswered(completed('ext-1', 'gpt'));
  assert.deepEqual(await session.notices(), [completed('ext-1', 'gpt')]);
  assert.equal(world.read('lanes/gpt/effects'), 'once\n');
  assert.equal((await world.laneway('jobs')).length, 2);
});

test("DSH's job list limits no job, and a kill there cancels one", async (t) => {
  const world = await World.create(t);
  const session = await (await Web.start(world)).create('many');
  const calls = Array.from({ length: 12 }, (_, index) =>
    call('delegate_sh', { task: `${index}. ${world.gated('all')}` }),
  );
  await session.turn(calls.join(''));
  const own = await session.use('bash', { command: 'sleep 60', description: 'own', run_in_background: true });
  assert.match(own, /bash-1/);
  await session.turn(call('job_kill', { job_id: 'bash-1' }) + call('job_kill', { job_id: 'laneway-2' }));
  await session.untilAnswered('ext-2 in lane sh is canceled');
  assert.match(await session.use('job_list'), /killed — ext-2 [^]*running — ext-9 /);

  world.release('all');
  await session.untilAnswered(completed('ext-12'));
  const expected = [1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12].map((number) => completed(`ext-${number}`));
  assert.deepEqual(await session.notices(), ['[laneway] ext-2 in lane sh is canceled', ...expected]);
  assert.match(await session.use('job_output', { job_id: 'laneway-12' }), /Job ext-12[^]*\[status: completed\]/);
});
