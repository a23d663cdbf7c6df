import { delimiter } from 'node:path';
import { installForThisNode } from './packages.mjs';

installForThisNode();
await import('./build.mjs');

// npm puts the engines that the tests use first on PATH. A person's own come before those.
const folders = process.env.PATH.split(delimiter);
const fromNpm = (folder) => /node_modules[\\/]\.bin$/.test(folder);
process.env.PATH = [...folders.filter((folder) => !fromNpm(folder)), ...folders.filter(fromNpm)].join(delimiter);

if (process.argv.length === 2) process.argv.push('serve', '--link');
await import('../bin/farhand.js');
