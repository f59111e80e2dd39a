import assert from 'node:assert/strict';
import { test } from 'node:test';

import { LANEWAY } from './support/install.mjs';
import { Web } from './support/web.mjs';
import { World } from './support/world.mjs';

test("DSH's sandboxed shell can neither submit nor approve a job", async (t) => {
  const world = await World.create(t);
  const session = await (await Web.start(world)).create('shell');
  await session.use('delegate_sh', { task: 'Work elsewhere.', cwd: world.directory('elsewhere') });
  await world.untilJobIs('ext-1', 'held');

  for (const args of ['run --detach --lane sh hello', 'approve ext-1']) {
    const command = `LANEWAY_HOME='${world.env.LANEWAY_HOME}' '${LANEWAY}' ${args} 2>&1; echo status $?`;
    const output = await session.use('bash', { command, description: 'laneway' });
    assert.match(output, /can write to the home[^]*status 1/);
  }
  const jobs = await world.laneway('jobs');
  assert.deepEqual(
    jobs.map(({ id, status }) => [id, status]),
    [['ext-1', 'held']],
  );
});
