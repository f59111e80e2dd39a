// The peer as a library: node library.mjs PACKAGE. Each line of input is a request, and each line of output says how
// many milliseconds that took, so that the pipe is not charged to the peer.

import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';

// It warns in each turn that it has no price for the model.
console.warn = () => {};

const { SessionManager, nullLogger } = await import(`${process.argv[2]}/dist/src/index.js`);
const manager = new SessionManager({ maxConcurrentSessions: 32 }, nullLogger);

const requests = {
  async jobs({ spec, lanes, each }) {
    const lane = async () => {
      for (let n = 0; n < each; n++) {
        const { runId } = await manager.workflowStart(spec);
        const { state, nodes } = await manager.kernel.wait(runId);
        assert.deepEqual([state, nodes.work.output], ['completed', 'ok']);
      }
    };
    await Promise.all(Array.from({ length: lanes }, lane));
  },

  open: ({ engine, cwd }) => manager.startSession({ name: engine, engine, cwd }),

  async turn({ engine, text }) {
    const { output, error } = await manager.sendMessage(engine, text);
    assert.deepEqual([output, error], ['ok', undefined]);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const start = performance.now();
  await requests[request.do](request);
  console.log(performance.now() - start);
}
await manager.shutdown();
process.exit();
