import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';

import { Web } from './support/web.mjs';
import { World, call, jobIn, scripted, until } from './support/world.mjs';

test('a headless run delegates to Codex, and its model sees the result', async (t) => {
  const world = await World.create(t);
  const task = scripted('@@shell echo made > made.txt @@say Codex was here');
  await world.headless(call('delegate_gpt', { task, cwd: '.', foreground: true }));
  const { messages } = world.steps().at(-1);
  assert.match(messages.at(-1).content, /completed[^]*Codex was here/);
  assert.equal(world.read('project/made.txt'), 'made\n');
});

test('a job outlives the headless run that started it, however long the path of the home', async (t) => {
  const world = await World.create(t);
  const home = `deep/${'x'.repeat(120)}`;
  world.write(`${home}/config.json`, world.read('laneway/config.json'));
  world.env.LANEWAY_HOME = world.path(home);
  const task = scripted(`@@shell ${world.gate('late')} @@say late`);
  const { stdout, stderr } = await world.headless(call('delegate_gpt', { task }));
  assert.match(stdout, /ext-1 is (queued|running)/);
  assert.equal(stderr, '');
  await world.untilJobIs('ext-1', 'running');
  world.release('late');
  const { status, resultText } = await world.laneway('wait', 'ext-1');
  assert.deepEqual({ status, resultText }, { status: 'completed', resultText: 'late' });
});

test('a web session', async (t) => {
  const world = await World.create(t);
  const web = await Web.start(world);

  await t.test('gets one notice of a job in the background, and none of one in the foreground', async () => {
    const session = await web.create('both');
    const first = await session.use('delegate_gpt', { task: scripted('@@say first answer'), foreground: true });
    assert.match(first, /completed[^]*first answer/);
    await session.use('delegate_gpt', { task: scripted(`@@shell ${world.gate('second')} @@say second answer`) });
    world.release('second');
    await session.untilAnswered('answer:\nsecond answer');
    assert.deepEqual(await session.notices(), ['[laneway] ext-2 in lane gpt is completed']);
  });

  await t.test('reads an answer that has a Unicode line separator', async () => {
    const session = await web.create('unicode');
    const task = `Answer.\n$ answer=$(printf 'one\\342\\200\\250two')`;
    assert.match(await session.use('delegate_sh', { task, foreground: true }), /one\u2028two/);
  });

  await t.test('steers a running turn', async () => {
    const session = await web.create('helmsman');
    const task = scripted(`@@shell touch started; ${world.gate('steered')}`);
    const job = jobIn(await session.use('delegate_gpt', { task }));
    await until('Codex is at work', () => existsSync(world.path('lanes/gpt/started')));
    const reply = await session.use('control_external_job', { action: 'steer', job_id: job, text: '@@say turned' });
    assert.match(reply, /has the message/);
    world.release('steered');
    await session.untilAnswered('answer:\nturned');
  });

  await t.test('can stop a call in the foreground, whose job goes on and is announced', async () => {
    const session = await web.create('stopped');
    await session.send(call('delegate_sh', { task: world.gated('unhurried'), foreground: true }));
    const [{ id: job }] = await until('it runs', async () => {
      const running = await world.laneway('jobs', '--status', 'running');
      return running.length > 0 && running;
    });
    await web.rpc('session.cancel', { sessionId: session.id });
    assert.match(await session.use('job_list'), new RegExp(`running — ${job} `));
    world.release('unhurried');
    await session.untilAnswered(`${job} in lane sh is completed`);
  });

  await t.test('gives a job its own authority', async () => {
    const session = await web.create('careful');
    for (const [mode, authority] of [
      ['workspace-write', 'workspace'],
      ['read-only', 'read-only'],
    ]) {
      await session.command(`/permission ${mode}`);
      const job = jobIn(await session.use('delegate_gpt', { task: 'Look around.', foreground: true }));
      assert.equal((await world.laneway('show', job)).authority, authority);
    }
  });

  await t.test('is told of a job that its child has left behind', async () => {
    const session = await web.create('parent');
    const prompt = call('delegate_sh', { task: world.gated('orphan') });
    const job = jobIn(await session.use('subagent', { description: 'child', prompt, run_in_background: false }));
    world.release('orphan');
    await session.untilAnswered(`${job} in lane sh is completed`);
  });

  await t.test('sees a lane edit in its next step, as plain text under every preset', async () => {
    const session = await web.create('editor');
    const { tools } = await session.turn(call('worker_config', { action: 'set', lane: 'sh', role: 'Fills {{slots}}' }));
    assert.match(tools.find((tool) => tool.function.name === 'delegate_sh').function.description, /- sh: Fills/);
    const coder = await web.create('coder', { agentPreset: 'code' });
    assert.match((await coder.turn()).messages[0].content, /- sh: Fills \{ \{slots\}\}/);
  });

  await t.test('is reminded of its open jobs after a compaction, without being woken', async () => {
    const session = await web.create('forgetful');
    const job = jobIn(await session.use('delegate_sh', { task: world.gated('remembered') }));
    await session.turn('Some history to compact. '.repeat(200));
    await session.command('/compact');
    await session.untilQueued('still open');
    assert.deepEqual(world.steps('still open'), []);
    const { messages } = await session.turn();
    assert.match(JSON.stringify(messages), new RegExp(`compacted-summary.*still open.*${job} in lane sh`));
    world.release('remembered');
  });

  await t.test('has its tools taken away and given back when the plugin is reloaded', async () => {
    const session = await web.create('reloaded');
    const job = jobIn(await session.use('delegate_sh', { task: world.gated('reloaded') }));
    const hasTools = async () => (await session.turn()).tools.some((tool) => tool.function.name === 'delegate_sh');
    world.write('dsh/profiles/web/cordis.patch.yml', '- { id: laneway, disabled: true }\n');
    await until('the tools are gone', async () => !(await hasTools()));
    world.write('dsh/profiles/web/cordis.patch.yml', '[]\n');
    await until('the tools are back', hasTools);
    world.release('reloaded');
    await session.untilAnswered(`${job} in lane sh is completed`);
    assert.deepEqual(await session.notices(), [`[laneway] ${job} in lane sh is completed`]);
    assert.equal(world.read('laneway/plugin.log'), '');
  });
});
