import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { REPOSITORY } from './support/install.mjs';
import { Web } from './support/web.mjs';
import { World, until } from './support/world.mjs';

const SAMPLES = join(REPOSITORY, 'tests/fixtures/predecessors');

test('the plugin offers the import, carries it out on a yes, and names what is still installed', async (t) => {
  const world = await World.create(t, { scope: { excludeSessionIds: ['private'] } });
  cpSync(join(SAMPLES, 'workers/storages'), world.path('dsh/storages'), { recursive: true });
  cpSync(join(SAMPLES, 'ladder/supa'), world.path('home/.dsh/supa'), { recursive: true });
  world.write('dsh/profiles/old/package.json', JSON.stringify({ dependencies: { 'dsh-external-workers': '0.3.0' } }));
  const removal = /dsh plugin --profile old remove dsh-external-workers/;

  const web = await Web.start(world);
  await (await web.create('private')).turn();
  // The samples have a job of this session's, and say that it has opted in.
  const session = await web.create('session-0a1b2c3d');
  await session.turn();
  const offer = await web.card();
  assert.equal(offer.sessionId, session.id);
  assert.match(offer.questions[0].question, /^Import the lanes[^]*external_workers\.json/);
  assert.match(offer.questions[0].question, removal);
  assert.match(world.read('laneway/plugin.log'), removal);
  assert.deepEqual(await world.laneway('jobs'), []);

  await web.answer(offer, { selected: ['Import'] });
  const outcome = await web.card();
  assert.match(outcome.questions[0].question, /^Imported \d+ settings and \d+ records/);
  await web.answer(outcome, { selected: ['Close'] });
  assert.match(await session.use('check_external_job', { job_id: 'ext-3' }), /accepts 29 February/);
  assert.match(await session.use('supa_models', { action: 'list' }), /deepseek-flash@max/);
  assert.deepEqual(web.cards, []);
  assert.deepEqual((await world.laneway('import', '--detect')).places, []);
});

test('an offer that was declined for good imports nothing and is not made again', async (t) => {
  const world = await World.create(t);
  cpSync(join(SAMPLES, 'workers/storages'), world.path('dsh/storages'), { recursive: true });
  const web = await Web.start(world);
  await (await web.create('reluctant')).turn();
  await web.answer(await web.card(), { selected: ['Never ask again'] });
  await until('it is on record', async () => (await world.laneway('import', '--detect')).places.length === 0);
  assert.deepEqual(await world.laneway('jobs'), []);
});
