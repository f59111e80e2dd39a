// Photographs every view of the page in both themes, at two widths, while empty, busy and failing.
// `pnpm screenshots` in the plugin's directory writes them to target/screenshots, for a person to look at.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';

import { Browser, press, see, titledSession } from './support/browser.mjs';
import { REPOSITORY } from './support/install.mjs';
import { Web } from './support/web.mjs';
import { World, call, tier } from './support/world.mjs';

const TABS = ['Lanes', 'Jobs', 'Conversation', 'Children', 'Timeline'];
const LANES = [
  { id: 'build', worker: 'gpt', role: 'Implements features and fixes bugs', effort: 'high' },
  { id: 'review', worker: 'gpt', role: 'Reviews changes before they are merged' },
  { id: 'sh', worker: 'sh' },
];
const LADDER = [
  { id: 'codex', label: 'Codex, high effort', worker: 'gpt', effort: 'high', tags: ['code'] },
  tier('pro', 'high', { model: 'deepseek-v4-pro', ceiling: 7 }),
  tier('flash', 'low', { model: 'deepseek-v4-flash', ceiling: 4 }),
];
const CHART = `<svg xmlns="http://www.w3.org/2000/svg" width="300" height="96" font-family="sans-serif" font-size="12">
<rect width="300" height="96" fill="#fff"/><text x="14" y="35">before</text><text x="14" y="69">after</text>
<rect x="60" y="20" width="176" height="22" rx="4" fill="#c5cad3"/><text x="244" y="35">412 ms</text>
<rect x="60" y="54" width="38" height="22" rx="4" fill="#4176e6"/><text x="106" y="69">88 ms</text></svg>`;

test('screenshots', async (t) => {
  const world = await World.create(t, { lanes: LANES, supa: { coalesceMs: 600_000 }, notifyOnCompletion: false });
  const web = await Web.start(world);
  const session = await titledSession(web, 'Parser');
  const browser = await Browser.open(t, web);
  const { page, drawer } = browser;
  await browser.acknowledge();
  await browser.enter('Parser');

  const shoot = async (name, height = 860) => {
    for (const width of [800, 1400]) {
      await page.setViewportSize({ width, height });
      // DSH fades its sidebar, and the settings with it, as that folds.
      await page.waitForTimeout(800);
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        await page.waitForTimeout(350);
        await page.waitForFunction(isSettled);
        await page.evaluate(hideScript);
        await page.screenshot({
          path: join(REPOSITORY, `target/screenshots/${name}-${width}-${colorScheme}.png`),
        });
      }
    }
  };
  const shootAll = async (state) => {
    for (const tab of TABS) await browser.show(tab).then(() => shoot(`${state}-${tab.toLowerCase()}`));
    await press(drawer, 'Close');
    await shoot(`${state}-session`);
    const settings = await browser.settings();
    await see(settings, 'Signed in');
    for (const name of ['Lanes', 'Quota', 'Model catalogue']) {
      if (state === 'busy' && name === 'Lanes') await press(settings.getByRole('article', { name: 'build' }), 'Edit');
      if (state === 'busy' && name === 'Model catalogue')
        await press(settings, 'Scan').then(() => see(settings, 'low · '));
      await settings.getByRole('region', { name }).evaluate((section) => section.scrollIntoView());
      await shoot(`${state}-settings-${name.split(' ')[0].toLowerCase()}`);
    }
    await page.keyboard.press('Escape');
  };
  // The directives go among the criteria, which the page does not show.
  const delegate = (lane, task, script, more) => call('delegate_gpt', { lane, task, acceptance: [script], ...more });

  await shootAll('empty');

  world.configure({
    lanes: LANES,
    supa: { coalesceMs: 600_000, tierRetryDelayMs: 10, ladder: LADDER },
    notifyOnCompletion: false,
  });
  world.write('project/parser.js', 'export function split(text) {\n  return [...text].filter((c) => c !== " ");\n}\n');
  world.write('lanes/build/bench.sh', 'sleep 2; echo "parse 10 MB: 88 ms"; cp chart.svg jobs/ext-1/out/timing.svg');
  world.write('lanes/build/chart.svg', CHART);
  for (const command of ['init -q', 'add .', '-c user.name=t -c user.email=t@t commit -qm Start']) {
    execFileSync('git', command.split(' '), { cwd: world.project });
  }
  const profile = '@@limits 46 18 @@think The tokenizer copies its input for each token. @@shell sh bench.sh';
  const found =
    'The tokenizer copied its input for every token. It now slices it, which makes parsing **4.7 times** as fast.';
  await session.turn(
    'Make the parser faster, and have the change reviewed.\n' +
      delegate('build', 'Profile the parser and fix what is slowest.', `${profile} @@say ${found}`, {
        foreground: true,
      }) +
      delegate('build', 'Now run the whole test suite.', '@@hang') +
      delegate('review', 'Review the change to the tokenizer.', '@@hang') +
      delegate('review', 'Check the release notes.', '@@say Fine.') +
      '@@say The parser is 4.7 times as fast now. The `build` lane is running the tests and `review` is reading the change. I will tell you what they find.',
  );
  await page.getByRole('switch', { name: 'SupA' }).click();
  await page.getByRole('switch', { name: 'SupA', checked: true }).waitFor();
  await press(browser.dock, /^ext-2/);
  await see(drawer, 'timing.svg');
  await shoot('overview', 780);

  await session.spawn({
    label: 'Survey the callers',
    brief: 'Find the callers.',
    acceptance: '@@say Three, all in cli.js.',
    difficulty: 3,
  });
  await session.spawn({
    label: 'Draft the changelog',
    brief: 'Draft the changelog.',
    acceptance: '@@hang',
    difficulty: 9,
  });
  const rewrite = 'Skip tabs too.\n$ sed -i "s/c !== . ./c.trim()/" parser.js; answer="It skips all white space now."';
  const inWorktree = ['run', '--lane', 'sh', '--cwd', world.project, '--worktree'];
  const checked = await world.laneway(...inWorktree, '--check', 'grep trim parser.js', rewrite);
  await shootAll('busy');
  await browser.details(checked.id).then(() => shoot('busy-details'));
  const question = call('supa_context_request', { question: 'Must the old `split` stay public?' });
  for (const job of ['ext-4', 'ext-3']) await world.laneway('cancel', job);
  const asking = await world.laneway('run', '--detach', '--lane', 'review', '--accept', question, 'Review the API.');
  await see(await browser.details(asking.id), 'has a question');
  await shoot('busy-question');
  await browser.show('Conversation');
  await press(drawer, 'New session');
  await shoot('busy-new-session');

  await world.laneway('cancel', '--all');
  const doomed = '@@fail 401 @@only deepseek-v4-pro @@say Ported on the weaker tier.';
  await world.laneway(
    'wait',
    (await session.spawn({ label: 'Port the lexer', brief: 'Port the lexer.', acceptance: doomed, difficulty: 6 })).job,
  );
  const refuted = await world.laneway(...inWorktree, '--check', 'echo "1 of 12 tests failed"; false', 'Fix the tests.');
  await session.turn(delegate('build', 'Upgrade the toolchain.', '@@fail 400', { foreground: true }));
  const spending = await world.laneway('run', '--lane', 'review', '--accept', '@@limits 100 64 50', 'Read the docs.');
  await world.laneway('cancel', spending.id);
  await browser.show('Conversation');
  await press(drawer, 'Reply');
  await browser.say('Try that again.');
  await see(drawer, 'needs your approval');
  await shootAll('failed');
  await browser.details(refuted.id).then(() => shoot('failed-details'));

  const chinese = await Browser.open(t, web, { locale: 'zh-CN' });
  await chinese.enter('Parser');
  await chinese.show('对话');
  await chinese.drawer.getByRole('combobox', { name: '泳道' }).selectOption('build');
  await see(chinese.drawer, '此任务需要你的批准');
  await chinese.page.screenshot({ path: join(REPOSITORY, 'target/screenshots/chinese.png') });
});

/** Whether nothing is fading. The dot of a running job never ends, and is all but invisible when it is stopped. */
function isSettled() {
  const hasEnded = ({ playState, effect }) => playState !== 'running' || effect.getTiming().iterations === Infinity;
  const isOpaque = (element) =>
    !element || (getComputedStyle(element).opacity === '1' && isOpaque(element.parentElement));
  return document.getAnimations().every(hasEnded) && isOpaque(document.querySelector('.lw-settings'));
}

/** Takes the scripted model's directives, and the ids that the test rig adds, out of DSH's own messages. */
function hideScript() {
  for (const bubble of document.querySelectorAll('[class$="_bubble"]')) {
    const [, words] = bubble.textContent.match(/^[\da-f-]{36}\s*([^@]*)/) ?? [];
    if (words !== undefined) bubble.replaceChildren(words.trim() || 'Hello.');
  }
}
