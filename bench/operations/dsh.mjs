// The real DSH with the plugin, on the scripted model: node dsh.mjs TARBALL. Each line of input is a tool call, made in a
// new session. Each line of output has the reply, and the milliseconds between DSH's own records of the call and of it.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { Web } from '../../tests/dsh/support/web.mjs';
import { call } from '../../tests/dsh/support/world.mjs';

const children = [];
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

async function start(program, args, ready) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'ignore'] });
  children.push(child);
  for await (const line of createInterface({ input: child.stdout })) {
    const match = line.match(ready);
    if (match) return { match, stop: () => (child.kill(), once(child, 'close')) };
  }
  throw new Error(`${program} ended before it was ready`);
}

const model = await start('node', [join(import.meta.dirname, '../../tests/tools/model-server.mjs')], /^\d+$/);
Object.assign(process.env, {
  DEEPSEEK_BASE_URL: `http://127.0.0.1:${model.match[0]}`,
  DEEPSEEK_API_KEY: 'dummy',
  DSH_TELEMETRY_DISABLED: '1',
});
execFileSync('dsh', ['plugin', '--profile', 'web', 'add', process.argv[2], '--offline']);
const web = await Web.start({ start, project: process.cwd() });

let sessions = 0;
for await (const line of createInterface({ input: process.stdin })) {
  const { name, args } = JSON.parse(line);
  const session = await web.create(`session-${sessions++}`);
  await session.untilAnswered(await session.send(call(name, args)));
  const events = await session.events();
  const [asked, answered] = ['tool/call', 'tool/result'].map((type) => events.find((event) => event.type === type));
  console.log(JSON.stringify({ took: answered.time - asked.time, text: JSON.stringify(answered.data.message.content) }));
}
await web.stop();
process.exit();
