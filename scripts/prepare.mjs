// npm runs this after an install, before a pack, and in a bare clone when farhand is installed from git.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { install, root } from './packages.mjs';

if (!existsSync(join(root, 'node_modules/esbuild'))) install(root, '--ignore-scripts');
await import('./build.mjs');
