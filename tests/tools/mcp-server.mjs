// An MCP server on stdio with one tool, whose name is its argument.
import { createInterface } from 'node:readline';

const [, , name] = process.argv;
const results = {
  initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name, version: '1' } },
  'tools/list': { tools: [{ name, description: 'Answers.', inputSchema: { type: 'object' } }] },
  'tools/call': { content: [{ type: 'text', text: 'the server answered' }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'unknown method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
}
