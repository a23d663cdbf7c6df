import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { browserAssets } from './browser-asset.mjs';

const root = resolve(import.meta.dirname, '..');

rmSync(resolve(root, 'dist'), { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist',
  bundle: true,
  splitting: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  // node-fetch recognises an AbortSignal by its class name.
  keepNames: true,
  external: ['better-sqlite3', 'sqlite-vec'],
  banner: {
    js: "import{createRequire as __cr}from'node:module';const require=__cr(import.meta.url);globalThis.__dirname??=import.meta.dirname;",
  },
  plugins: [browserAssets],
  logLevel: 'warning',
});
