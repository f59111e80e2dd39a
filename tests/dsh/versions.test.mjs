// The shapes that later versions of DSH are reported to have. The pinned version's are tested on DSH itself.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkHost, eventsOf, followUp, sourceOf } from '../../crates/binding/plugin/src/dsh/versions.ts';

const UNSUPPORTED = /this version of DSH is not supported, since it has no /;

test('a log is read through its method, once it has one', () => {
  assert.deepEqual(eventsOf({ snapshotEvents: () => ['event'] }), ['event']);
  assert.throws(() => eventsOf({}), UNSUPPORTED);
});

test('a subagent is prompted through the renamed method', async () => {
  const subagents = { sendMessage: async (...args) => args };
  assert.deepEqual(await followUp(subagents, 'parent', 'child', [], 'signal'), ['parent', 'child', [], { signal: 'signal' }]);
  assert.throws(() => followUp({}, { id: 'parent' }), UNSUPPORTED);
});

test("a message's source suits its log's format", () => {
  assert.deepEqual(sourceOf({ header: { version: 3 } }, 'laneway'), { kind: 'plugin', plugin: 'laneway' });
  assert.deepEqual(sourceOf({ header: { version: 4 } }, 'laneway'), { kind: 'plugin:laneway' });
});

test('a host is told all that it lacks', () => {
  const systemPrompt = { assemble() {}, context() {}, section() {} };
  const host = { agents: { get() {}, list() {} }, sessions: {}, systemPrompt, tools: { register() {} } };
  assert.throws(() => checkHost(host), /it has no sessions\.flush, systemPrompt\.variable\. Update dsh-laneway/);
});
