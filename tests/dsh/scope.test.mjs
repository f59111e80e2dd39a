import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Web } from './support/web.mjs';
import { World, call, lanewayTools, until } from './support/world.mjs';

const TOOLS = [
  'check_external_job',
  'control_external_job',
  'delegate_claude',
  'delegate_gpt',
  'delegate_sh',
  'resume_external_job',
  'supa_session',
  'worker_config',
];

test('a session outside the scope has no trace of the plugin', async (t) => {
  const world = await World.create(t);
  const exclusions = {
    excludeSessionIds: ['by-id'],
    excludeWorkspaces: [`${world.path('private').toUpperCase()}/`],
    excludePresets: ['cordis'],
  };
  const sessions = {
    'by-id': {},
    'by-workspace': { cwd: world.directory('private') },
    'by-preset': { agentPreset: 'cordis' },
    'switched-out': { switchTo: 'cordis' },
    'switched-in': { agentPreset: 'cordis', switchTo: 'standard' },
    included: {},
    off: {},
  };
  const firstRequest = async (web, id) => {
    const { switchTo, ...options } = sessions[id];
    const session = await web.create(id, options);
    if (switchTo) await web.rpc('agentPreset.select', { sessionId: id, agentPreset: switchTo });
    const text = `I am ${id}.`;
    await web.rpc('session.prompt', { sessionId: id, mode: 'queue', content: [{ type: 'text', text }] });
    await session.untilAnswered(text);
    return world.steps(text).at(-1);
  };

  world.removeDsh();
  const bare = await Web.start(world);
  const without = {};
  for (const id of Object.keys(sessions)) without[id] = JSON.stringify(await firstRequest(bare, id));
  await bare.stop('SIGTERM');
  assert.equal((await world.laneway('daemon', 'status')).running, false);

  world.removeDsh();
  world.installDsh();
  world.configure({ scope: exclusions });
  const web = await Web.start(world, bare.port);
  const isUntouched = async (id) => assert.equal(JSON.stringify(await firstRequest(web, id)), without[id]);
  const toolsOf = async (id) => lanewayTools(await (await web.open(id)).turn());

  for (const id of ['by-id', 'by-workspace', 'by-preset', 'switched-out']) await t.test(id, () => isUntouched(id));
  for (const id of ['included', 'switched-in']) {
    await t.test(`${id} has the tools`, async () => {
      assert.deepEqual(lanewayTools(await firstRequest(web, id)).toSorted(), TOOLS);
    });
  }
  await t.test('the child of an excluded session', async () => {
    const args = { description: 'child', prompt: 'I am a child.', run_in_background: false };
    await (await web.open('by-id')).turn(call('subagent', args));
    assert.deepEqual(world.steps('I am a child.').flatMap(lanewayTools), []);
  });
  await t.test('mode off', async () => {
    world.configure({ scope: { mode: 'off' } });
    await until('the tools are gone', async () => (await toolsOf('included')).length === 0);
    await isUntouched('off');
  });
  await t.test('mode global ignores the exclusions', async () => {
    world.configure({ scope: { mode: 'global', ...exclusions } });
    await until('the tools are there', async () => (await toolsOf('by-id')).length > 0);
    assert.deepEqual((await toolsOf('by-preset')).toSorted(), TOOLS);
  });
});
