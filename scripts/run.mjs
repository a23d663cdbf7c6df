// Runs a TypeScript script of this checkout against a fresh build, on a Node that cannot run TypeScript itself.
import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { installForThisNode, root } from './packages.mjs';

installForThisNode();
await import('./build.mjs');
const { build } = await import('esbuild');

const { browserAssets } = await import('./browser-asset.mjs');

const [entry] = process.argv.splice(2, 1);
// Two folders deep, like test/support, whose files find the checkout from their own place.
const outfile = join(root, 'dist', 'scripts', `${basename(entry, '.ts')}.mjs`);
await build({
  entryPoints: [join(root, entry)],
  outfile,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  plugins: [browserAssets],
});
process.on('exit', () => rmSync(join(root, 'dist', 'scripts'), { recursive: true, force: true }));
await import(pathToFileURL(outfile));
