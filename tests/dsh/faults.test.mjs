import assert from 'node:assert/strict';
import { chmodSync, existsSync, renameSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';

import { LANEWAY } from './support/install.mjs';
import { Web } from './support/web.mjs';
import { World, lanewayTools, until } from './support/world.mjs';

const bundledBinary = (profile) =>
  `dsh/profiles/${profile}/node_modules/dsh-laneway/bin/${process.platform}-${process.arch}/laneway`;
const untilEquipped = (session) =>
  until('the tools are there', async () => lanewayTools(await session.turn()).length > 0);

test('without a binary DSH works, is told what to do, and recovers', async (t) => {
  const world = await World.create(t);
  const others = world.env.PATH.split(delimiter).filter((directory) => !existsSync(join(directory, 'laneway')));
  world.env.PATH = [world.directory('bin'), ...others].join(delimiter);
  for (const profile of ['web', 'headless']) renameSync(world.path(bundledBinary(profile)), world.path(profile));

  const { stdout, stderr } = await world.headless('@@say unharmed');
  assert.equal(stdout, 'unharmed\n');
  assert.match(stderr, /`laneway` is not on PATH; run `cargo install/);

  const session = await (await Web.start(world)).create('patient');
  assert.deepEqual(lanewayTools(await session.turn()), []);
  assert.match(world.read('laneway/plugin.log'), /`laneway` is not on PATH/);
  symlinkSync(LANEWAY, world.path('bin/laneway'));
  await untilEquipped(session);

  renameSync(world.path('bin/laneway'), world.path('link'));
  await world.laneway('daemon', 'stop');
  assert.match(await session.use('check_external_job'), /daemon is down.*not on PATH/);
  chmodSync(world.path('web'), 0o644);
  renameSync(world.path('web'), world.path(bundledBinary('web')));
  assert.match(await session.use('check_external_job'), /No job has been delegated yet/);
});

test('a binary that never answers holds up neither the boot nor the exit', async (t) => {
  const world = await World.create(t);
  world.write(bundledBinary('headless'), '#!/bin/sh\nexec sleep 600\n');
  assert.equal((await world.headless('@@say unharmed')).stdout, 'unharmed\n');
});

test('a call to a frozen daemon fails instead of hanging, and the plugin recovers', async (t) => {
  const world = await World.create(t);
  const session = await (await Web.start(world)).create('patient');
  await untilEquipped(session);
  const { pid } = await world.laneway('daemon', 'status');
  process.kill(pid, 'SIGSTOP');
  const reply = await session.use('check_external_job').finally(() => process.kill(pid, 'SIGCONT'));
  assert.match(reply, /daemon is down/);
  assert.match(await session.use('check_external_job'), /No job has been delegated yet/);
});

test('with a broken config DSH works, is told what is wrong, and recovers', async (t) => {
  const world = await World.create(t, { scope: { mode: 'sometimes' } });
  const session = await (await Web.start(world)).create('patient');
  assert.deepEqual(lanewayTools(await session.turn()), []);
  assert.match(world.read('laneway/plugin.log'), /config\.json[^]*scope\.mode/);

  world.configure();
  await untilEquipped(session);
  world.write('laneway/config.json', '{ "lanes": [');
  assert.match(await session.use('delegate_sh', { task: 'Anything.' }), /^Not done: [^]*config\.json/);
});
