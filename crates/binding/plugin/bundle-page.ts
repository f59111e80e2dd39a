// Bundles the browser half as DSH loads it: one CommonJS module in a wrapper, with React and DSH's components left out.

import { parseArgs } from 'node:util';

import { build } from 'esbuild';

const { values } = parseArgs({ options: { outfile: { type: 'string', default: 'client.js' } } });

await build({
  entryPoints: ['src/page/index.tsx'],
  outfile: values.outfile,
  bundle: true,
  format: 'cjs',
  target: 'es2022',
  charset: 'utf8',
  loader: { '.css': 'text' },
  external: ['react', 'react/jsx-runtime', '@deepseek-ai/*'],
  banner: { js: 'window.__ModuleLoader__.load({id:"dsh-laneway",factory(require){const module={exports:{}};' },
  footer: { js: 'return module.exports}})' },
  logLevel: 'warning',
});
