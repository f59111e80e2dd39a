// A scratch user with DSH, the plugin, real Codex and a stand-in worker, all on the scripted model.

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

import { LANEWAY, REPOSITORY } from './install.mjs';

const run = promisify(execFile);

const STAND_IN = {
  bin: { names: ['stand-in.sh'], roots: [join(REPOSITORY, 'tests/support')] },
  tool: 'delegate_sh',
  stdin: true,
  state: { dir: '$THREADS' },
  args: { resume: ['{session}'] },
  output: { format: 'jsonl', session: 'thread', text: 'answer', error: 'error' },
};

export class World {
  #children = [];

  /** Makes a world that ends with the test `t`. */
  static async create(t, config) {
    const world = new World();
    t.after(() => world.#end());
    const args = [join(REPOSITORY, 'tests/tools/model-server.mjs'), '--log', 'requests.jsonl', '--bodies'];
    const { match } = await world.start('node', args, /^\d+$/, world.root);
    world.env.DEEPSEEK_BASE_URL = `http://127.0.0.1:${match[0]}`;
    world.#signCodexIn(world.env.DEEPSEEK_BASE_URL);
    world.installDsh();
    world.configure(config);
    return world;
  }

  constructor() {
    // Sandboxes allow writes to /tmp.
    this.root = realpathSync(mkdtempSync('/var/tmp/laneway-dsh-'));
    this.project = this.directory('project');
    this.env = {
      PATH: process.env.PATH,
      HOME: this.directory('home'),
      TMPDIR: this.directory('tmp'),
      THREADS: this.directory('threads'),
      DSH_HOME: this.path('dsh'),
      LANEWAY_HOME: this.directory('laneway'),
      DEEPSEEK_API_KEY: 'dummy',
      DSH_TELEMETRY_DISABLED: '1',
      // Each test starts DSH anew.
      NODE_COMPILE_CACHE: join(process.env.DSH_TEMPLATE, '../compiled'),
    };
  }

  path(name) {
    return join(this.root, name);
  }

  directory(name) {
    mkdirSync(this.path(name), { recursive: true });
    return this.path(name);
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : '';
  }

  /** Replaces a file in one step, since another process may be reading it. */
  write(name, text) {
    this.directory(dirname(name));
    writeFileSync(this.path('draft'), text);
    renameSync(this.path('draft'), this.path(name));
  }

  /** Leaves DSH as if it had never run. */
  removeDsh() {
    rmSync(this.env.DSH_HOME, { recursive: true });
  }

  /** Gives DSH a home with the plugin and no sessions. */
  installDsh() {
    cpSync(process.env.DSH_TEMPLATE, this.env.DSH_HOME, { recursive: true, verbatimSymlinks: true });
  }

  configure(overrides) {
    const config = {
      workspaceRoot: this.path('lanes'),
      products: { sh: STAND_IN },
      workers: { gpt: { passEnv: ['CODEX_REFRESH_TOKEN_URL_OVERRIDE'] } },
      lanes: [
        { id: 'gpt', worker: 'gpt' },
        { id: 'sh', worker: 'sh' },
      ],
      ...overrides,
    };
    this.write('laneway/config.json', JSON.stringify(config));
  }

  /** A shell command that ends once `name` has been passed to `release`. */
  gate(name) {
    return `until [ -e ${this.path(`gates/${name}`)} ]; do sleep 0.05; done`;
  }

  /** A task for the stand-in, which waits at the gate `name` and then answers with that name. */
  gated(name) {
    return `Wait.\n$ ${this.gate(name)}; answer=${name}`;
  }

  release(name) {
    this.write(`gates/${name}`, '');
  }

  /** What the command line prints, whatever its exit code. */
  async laneway(...args) {
    const options = { env: this.env, cwd: this.project };
    const { stdout } = await run(LANEWAY, [...args, '--json'], options).catch((failure) => failure);
    return JSON.parse(stdout);
  }

  untilJobIs(job, status) {
    return until(`${job} is ${status}`, async () => (await this.laneway('show', job)).status === status);
  }

  /** Runs DSH to its end. It rejects unless the exit code is 0. */
  headless(prompt) {
    return run('dsh', ['--profile', 'headless', prompt], { env: this.env, cwd: this.project, timeout: 90_000 });
  }

  /** The bodies of the requests that the model has had on `path`. */
  requests(path) {
    const records = this.read('requests.jsonl')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    return records.filter((record) => record.body && record.path.endsWith(path)).map(({ body }) => body);
  }

  /** DSH's requests in the conversation that holds `text`. Those for a title have no tools. */
  steps(text = '') {
    const isStep = ({ tools, messages }) => tools && JSON.stringify(messages).includes(text);
    return this.requests('/chat/completions').filter(isStep);
  }

  /** The requests of the children whose brief holds `text`. */
  childSteps(text) {
    return this.steps(text).filter(isChildStep);
  }

  /** Starts a process, and waits for it to print a line that matches `ready`. */
  async start(program, args, ready, cwd = this.project) {
    const child = spawn(program, args, { env: this.env, cwd });
    const exited = once(child, 'close');
    const stop = (signal) => (child.kill(signal), exited);
    this.#children.push(stop);
    let stderr = '';
    child.stderr.on('data', (chunk) => (stderr += chunk));
    for await (const line of createInterface({ input: child.stdout })) {
      const match = line.match(ready);
      if (match) return { match, stop };
    }
    throw new Error(`${program} ended before it was ready: ${stderr}`);
  }

  /** Gives Codex a ChatGPT Plus login, and keeps it from calling anything but the model server. */
  #signCodexIn(url) {
    const account = { chatgpt_plan_type: 'plus', chatgpt_account_id: 'x', chatgpt_user_id: 'x' };
    const claims = { exp: 4_102_444_800, 'https://api.openai.com/auth': account };
    const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
    const token = `${encode({ alg: 'none' })}.${encode(claims)}.x`;
    const tokens = { id_token: token, access_token: token, refresh_token: 'x', account_id: 'x' };
    const login = { auth_mode: 'chatgpt', last_refresh: '2099-01-01T00:00:00Z', tokens };
    this.write('home/.codex/auth.json', JSON.stringify(login));
    this.write(
      'home/.codex/config.toml',
      `openai_base_url = '${url}/v1'\nchatgpt_base_url = '${url}/backend-api/'\n` +
        'analytics.enabled = false\nfeatures = { plugins = false, apps = false }\n',
    );
    this.env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = `${url}/refresh`;
  }

  async #end() {
    await Promise.all(this.#children.map((stop) => stop('SIGKILL')));
    await this.laneway('cancel', '--all');
    await this.laneway('daemon', 'stop');
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Polls other processes' state until `look` gives something. */
export async function until(what, look) {
  const deadline = Date.now() + 60_000;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await sleep(100);
  }
}

/** Has DSH's model call a tool. Directives among the arguments are left for the worker's model. */
export function call(tool, args = {}) {
  return `@@tool ${tool} ${JSON.stringify(args).replaceAll('@', String.raw`\u0040`)}\n`;
}

/** A task for Codex. Its directives come after the part that a notice quotes to DSH's model. */
export function scripted(directives) {
  return `${'Do as the script says. '.repeat(10)}\n${directives}`;
}

export function isChildStep({ messages }) {
  return JSON.stringify(messages).includes('Laneway attempt');
}

/** A tier on one of DSH's own models. */
export function tier(id, effort, options) {
  return { id, provider: 'deepseek-official', model: `model-${id}`, effort, ...options };
}

/** The first job that a text names. */
export function jobIn(text) {
  return text.match(/ext-\d+/)?.[0] ?? assert.fail(`no job in: ${text}`);
}

/** The names of Laneway's tools in a request. */
export function lanewayTools({ tools }) {
  return tools
    .map((tool) => tool.function.name)
    .filter((name) => /^delegate_|^supa_|_external_job$|^worker_config$/.test(name));
}
