// `dsh web`, driven through the API that its page uses.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';

import { call, isChildStep, jobIn, until } from './world.mjs';

export class Web {
  /** The question cards that are up. */
  cards = [];
  /** The sessions that have asked their person for an approval. */
  approvals = [];

  static async start(world, port = 0) {
    const args = ['web', '--no-open', '--port', String(port)];
    const { match, stop } = await world.start('dsh', args, /http:\/\/127\.0\.0\.1:(\d+)/);
    const web = Object.assign(new Web(), { world, stop, url: match[0], port: match[1] });
    const events = new WebSocket(`${web.url.replace('http', 'ws')}/api/events.mux`);
    events.addEventListener('message', ({ data }) => {
      const { rpcId, payload } = JSON.parse(data);
      if (payload.type === 'question/requested') web.cards.push({ rpcId, ...payload });
      if (payload.type === 'approval/requested') web.approvals.push(payload.sessionId);
      if (payload.type === 'question/resolved')
        web.cards = web.cards.filter((card) => card.rpcId !== payload.questionRpcId);
    });
    await once(events, 'open');
    return web;
  }

  async rpc(method, payload) {
    const { result } = await this.#post(method, { type: 'client-request', rpcId: randomUUID(), method, payload });
    assert.ok(result.ok, `${method}: ${JSON.stringify(result)}`);
    return result.value;
  }

  async create(sessionId, options) {
    await this.rpc('session.create', { sessionId, cwd: this.world.project, ...options });
    return new Session(this, sessionId);
  }

  /** Creates a session that has opted in. */
  async parent(sessionId, options) {
    const session = await this.create(sessionId, options);
    await session.use('supa_session', { action: 'enable' });
    return session;
  }

  /** Opens a session of an earlier run, as the page does. */
  async open(sessionId) {
    await this.rpc('session.models', { sessionId });
    return new Session(this, sessionId);
  }

  card() {
    return until('a question card is up', () => this.cards[0]);
  }

  async answer({ rpcId, sessionId, questions }, answer) {
    const value = { sessionId, answer: { answers: [{ id: questions[0].id, selected: [], ...answer }] } };
    const receipt = await this.#post('respond', { type: 'client-response', rpcId, result: { ok: true, value } });
    assert.deepEqual(receipt, { accepted: true });
    await until('the card is gone', () => this.cards.every((card) => card.rpcId !== rpcId));
  }

  async #post(path, body) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(`${this.url}/api/${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
    return response.json();
  }
}

class Session {
  constructor(web, id) {
    this.web = web;
    this.id = id;
  }

  async events() {
    const { events } = await this.web.rpc('session.history', { sessionId: this.id, maxMessages: 1000 });
    return events.map(({ event }) => event);
  }

  /** Sends a prompt, and gives the id by which it can be found. */
  async send(text) {
    const tag = randomUUID();
    const content = [{ type: 'text', text: `${tag}\n${text}` }];
    await this.web.rpc('session.prompt', { sessionId: this.id, mode: 'queue', content });
    return tag;
  }

  /** Runs a turn, and gives the last model request in it. */
  async turn(text = '') {
    const tag = await this.send(text);
    await this.untilAnswered(tag);
    // A child's pack can quote the prompt.
    return this.web.world.steps(tag).findLast((step) => !isChildStep(step));
  }

  /** Has the model call a tool, and gives what the model was then shown. */
  async use(tool, args) {
    const { messages } = await this.turn(call(tool, args));
    return messages.findLast(({ role }) => role === 'tool').content;
  }

  /** Waits for the end of the turn that showed `text` to the model. */
  async untilAnswered(text) {
    const end = await until(`the model has answered "${text}"`, async () => {
      const events = await this.events();
      const shown = events.findIndex(({ type, data }) => type === 'user/message' && textOf(data).includes(text));
      return shown >= 0 && events.slice(shown).find(({ type }) => type === 'turn/end');
    });
    assert.deepEqual(end.data.reason, { kind: 'completed' });
  }

  /** Spawns a child, and gives its id and its job's. */
  async spawn(args) {
    const reply = await this.use('supa_spawn', { label: 'worker', ...args });
    return { child: reply.match(/child-\w+/)?.[0] ?? assert.fail(reply), job: jobIn(reply) };
  }

  /** Spawns a child, and gives its reports once it has ended. */
  async lead(args) {
    await this.web.world.laneway('wait', (await this.spawn(args)).job);
    return this.drain();
  }

  drain() {
    return this.use('supa_inbox', { action: 'drain' });
  }

  untilQueued(text) {
    const isIt = ({ type, data }) => type === 'agent/inbox/spliced' && data.inserted.map(textOf).join().includes(text);
    return until(`"${text}" is queued`, async () => (await this.events()).some(isIt));
  }

  /** After one more turn, the first sentence of each notice that the model has had, Laneway's or DSH's. */
  async notices() {
    await this.turn();
    const isNotice = ({ type, data }) => type === 'user/message' && data.source.form === 'notice';
    return (await this.events()).filter(isNotice).map(({ data }) => textOf(data).split('. ')[0]);
  }

  async command(line) {
    const { result } = await this.web.rpc('commands/execute', { args: { agentId: this.id, line, images: [] } });
    assert.equal(result.kind, 'success', result.text);
  }
}

function textOf(message) {
  return message.content.map((block) => block.text).join('');
}
