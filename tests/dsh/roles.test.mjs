import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Web } from './support/web.mjs';
import { World, call, lanewayTools, tier, until } from './support/world.mjs';

const supaTools = (request) => lanewayTools(request).filter((name) => name.startsWith('supa_'));
const named = (names) => names.split(' ').map((name) => `supa_${name}`);
const PARENT = named('authority context context_supply inbox models session spawn stats status stop');
const CHILD = named('context context_request report session status');

test('a session has the tools of its role, from its first request and across a restart', async (t) => {
  const world = await World.create(t, { supa: { coalesceMs: 600_000 } });
  let web = await Web.start(world);
  const parent = await web.create('lead');
  const tag = await parent.send(call('supa_session', { action: 'enable' }));
  await parent.untilAnswered(tag);
  const [before, after] = world.steps(tag);
  assert.deepEqual([before, after].map(supaTools), [['supa_session'], PARENT]);
  assert.deepEqual([before, after].map(({ messages }) => messages[0].content.includes('You lead')), [false, true]);

  await parent.lead({ brief: `Fenced.\n${call('list_agents')}@@tool report {"output":"bypass"}` });
  const [first] = world.childSteps('Fenced.');
  assert.deepEqual(lanewayTools(first), CHILD);
  const isDshTool = ({ function: { name } }) => /agent|message|workflow|ralph|^report|^ask_user/.test(name);
  assert.deepEqual(first.tools.filter(isDshTool), []);
  assert.match(first.messages[0].content, /You are a child/);
  assert.match(JSON.stringify(world.childSteps('Fenced.').at(-1).messages), /A child cannot do that/);

  await web.stop('SIGKILL');
  await world.laneway('daemon', 'stop');
  web = await Web.start(world);
  assert.deepEqual(supaTools(await (await web.open('lead')).turn()), PARENT);

  world.configure({ supa: { mode: 'preset', presets: ['standard'], childPreset: 'code', coalesceMs: 600_000 } });
  const byPreset = await web.create('by-preset');
  assert.deepEqual(supaTools(await byPreset.turn()), PARENT);
  await byPreset.lead({ brief: 'In code.' });
  assert.deepEqual(world.childSteps('In code.')[0].tools.map((tool) => tool.function.name), ['run_code']);

  // A script's call is logged in another way than the model's own.
  const coder = await web.create('coder', { agentPreset: 'code' });
  const code = `return (await tools.delegate_sh({ task: 'Quick.', foreground: true })).text`;
  assert.match(await coder.use('run_code', { code, description: 'delegate' }), /completed/);
  assert.deepEqual(await coder.notices(), []);

  world.configure({ supa: { enabled: false } });
  const outside = await (await web.open('lead')).turn();
  assert.deepEqual([supaTools(outside), lanewayTools(outside).includes('delegate_sh')], [[], true]);
});

test('what is decided for a session', async (t) => {
  const ladder = [tier('writer', 'low'), tier('reader', 'low', { readonly: true })];
  const world = await World.create(t);
  const configure = (supa) => world.configure({ supa: { ladder, coalesceMs: 600_000, ...supa } });
  world.write(
    'blocker.mjs',
    `export const apply = (ctx) => void ctx.on('agent/pre-step', ({ messages }, next) =>
       JSON.stringify(messages).includes('Block me') ? { kind: 'reject' } : next());`,
  );
  world.write('dsh/profiles/web/cordis.patch.yml', `- insert: [{ id: blocker, name: ${world.path('blocker.mjs')} }]`);
  const web = await Web.start(world);
  const escalate = (file, sandbox_permissions) =>
    call('bash', { command: `echo yes > ${world.path(file)}`, sandbox_permissions, description: 'x', justification: 'x' });
  const ledger = () => world.read('project/.dsh-supa/context.jsonl');

  await t.test('a read-only tier cannot write, even with autoApprove', async () => {
    configure({ autoApprove: true });
    const parent = await web.parent('reading');
    const writes = `@@shell echo yes > shell\n@@write ${world.path('project/tool')} yes\n`;
    const brief = writes + escalate('project/asked', 'workspace-write');
    const written = () => ['shell', 'tool', 'asked'].map((name) => world.read(`project/${name}`));
    assert.match(await parent.lead({ brief, route: 'reader' }), /\(permission\)/);
    assert.deepEqual(written(), ['', '', '']);
    await parent.lead({ brief, route: 'writer' });
    assert.deepEqual(written().slice(0, 2), ['yes\n', 'yes\n']);
  });

  await t.test("autoApprove grants within the level, and a child's request above it is parked", async () => {
    configure({ autoApprove: true, authority: 'full' });
    const parent = await web.parent('granting');
    await parent.turn(escalate('by-parent', 'danger-full-access'));
    assert.equal(world.read('by-parent'), 'yes\n');
    assert.match(ledger(), /"auto-approval".*with full authority: bash .*by-parent/);

    const brief = escalate('by-child', 'danger-full-access');
    const reports = await parent.lead({ brief });
    assert.match(reports, /\(permission\):\n```\nRefused, since it needs full authority: bash .*by-child/);
    assert.equal(world.read('by-child'), '');
    const [child] = reports.match(/child-\w+/);
    await parent.use('supa_authority', { agent_id: child, level: 'full' });
    await parent.lead({ brief, continue: child });
    assert.equal(world.read('by-child'), 'yes\n');
  });

  await t.test("without autoApprove, a root's request goes to the person", async () => {
    configure({ authority: 'full' });
    const parent = await web.parent('asking');
    await parent.send(escalate('unasked', 'danger-full-access'));
    await until('the person is asked', () => web.approvals.includes('asking'));
    await web.rpc('session.cancel', { sessionId: 'asking' });
    assert.equal(world.read('unasked'), '');
  });

  await t.test('denyBlockingQuestions refuses a question', async () => {
    configure({ denyBlockingQuestions: true });
    const questions = [{ id: 'q', question: 'Tabs?' }];
    assert.match(await (await web.parent('curious')).use('ask_user_question', { questions }), /Decide yourself/);
  });

  await t.test('open todos are nudged, up to the cap', async () => {
    configure({ continueOnOpenTodos: true, maxTodoNudges: 2 });
    const parent = await web.parent('lazy');
    await parent.turn(call('todo_write', { todos: [{ content: 'Finish', status: 'pending' }] }));
    assert.match(JSON.stringify(world.steps('Finish').at(-1)), /Open todo: Finish/);
    const hasTwoNudges = (step) => /(still have open todos.*){2}/.test(JSON.stringify(step));
    await until('it was nudged twice', () => world.steps('Finish').some(hasTwoNudges));
    assert.match(await parent.use('supa_status'), /Open todos: 1\n {2}- Finish/);
    assert.deepEqual(await parent.notices(), Array(2).fill('[laneway] You still have open todos'));
  });

  await t.test('a blocked turn is nudged', async () => {
    configure();
    const parent = await web.parent('stuck');
    await parent.send('Block me.');
    await parent.untilAnswered('Your turn ended blocked');
  });
});
