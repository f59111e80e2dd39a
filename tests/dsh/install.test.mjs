import assert from 'node:assert/strict';
import { existsSync, readlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';

import { runSync } from './support/install.mjs';
import { World, call, lanewayTools } from './support/world.mjs';

const packed = dirname(process.env.DSH_TEMPLATE);

test('the tarball has its checksum', () => {
  const said = runSync('sha256sum', ['--check', 'SHA256SUMS'], { cwd: packed });
  assert.match(said, /^dsh-laneway-.*\.tgz: OK\n$/);
});

test('the tarball alone runs a job, and DSH works once it is removed', async (t) => {
  const world = await World.create(t);
  const others = world.env.PATH.split(delimiter).filter((directory) => !existsSync(join(directory, 'laneway')));
  world.env.PATH = others.join(delimiter);

  const { stdout } = await world.headless(call('delegate_sh', { task: 'Go.\n$ answer=packed', foreground: true }));
  assert.match(stdout, /Status: completed[^]*^packed$/m);
  const { pid } = await world.laneway('daemon', 'status');
  assert.ok(readlinkSync(`/proc/${pid}/exe`).startsWith(world.env.DSH_HOME));

  const remove = ['plugin', '--profile', 'headless', 'remove', 'dsh-laneway', '--store-dir', join(packed, 'store')];
  runSync('dsh', remove, { env: world.env, cwd: world.project });
  assert.deepEqual(await world.headless('@@say without it'), { stdout: 'without it\n', stderr: '' });
  assert.deepEqual(lanewayTools(world.steps('without it').at(-1)), []);
  assert.equal((await world.laneway('show', 'ext-1')).resultText, 'packed');
});
