import { createHash } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build, transform } from 'esbuild';
import { browserAssets } from './browser-asset.mjs';
import { unusedCode } from './unused-code.mjs';

const root = resolve(import.meta.dirname, '..');
const dist = join(root, 'dist');

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: ['src/cli/main.ts'],
  outdir: dist,
  write: false,
  bundle: true,
  splitting: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  external: ['better-sqlite3'],
  // Only its ES build can be tree-shaken.
  alias: { '@larksuiteoapi/node-sdk': '@larksuiteoapi/node-sdk/es/index.js' },
  plugins: [browserAssets, unusedCode],
  logLevel: 'warning',
});

/** esbuild splits only ES modules, and V8 caches only scripts: each chunk becomes a function for bin/load.js. */
async function asScript(source) {
  const { code } = await transform(source, {
    platform: 'node',
    format: 'cjs',
    minifyWhitespace: true,
    lineLimit: 500,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'chunkUrl', 'import.meta.dirname': '__dirname' },
    logLevel: 'warning',
  });
  const url = code.includes('chunkUrl') ? 'const chunkUrl=require("node:url").pathToFileURL(__filename).href;' : '';
  return `(function(module,require,__filename,__dirname){"use strict";${url}${code}})`;
}

const scripts = await Promise.all(outputFiles.map(({ text }) => asScript(text)));
rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
for (const [index, { path }] of outputFiles.entries()) writeFileSync(path, scripts[index]);
writeFileSync(join(dist, 'build-id'), createHash('sha256').update(scripts.join()).digest('hex').slice(0, 12));
