// Installs what a checkout lacks, so that `npm start` and `npm test` work on a fresh clone.
import { execSync, spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const root = resolve(import.meta.dirname, '..');

const packagesIn = (lockfile) => (existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, 'utf8')).packages : {});

// A global install from git runs this too, and must not pass its own destination on.
const npm = (words, cwd) => execSync(`npm ${words} --global=false --prefix .`, { cwd, stdio: ['ignore', 2, 2] });

export function install(folder, flags = '') {
  // `npm ci` would empty the folder that a link leads to, which other checkouts may be using.
  if (lstatSync(join(folder, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const installed = packagesIn(join(folder, 'node_modules/.package-lock.json'));
  const wanted = Object.entries(packagesIn(join(folder, 'package-lock.json')));
  const isStale = ([path, { optional, version }]) => path && !optional && installed[path]?.version !== version;
  if (wanted.some(isStale)) npm(`ci --include=dev --no-audit --no-fund --loglevel=error ${flags}`, folder);
}

/** The SQLite addon is compiled for one major version of Node. */
export function installForThisNode() {
  install(root);
  const { status } = spawnSync(process.execPath, ['-e', "new (require('better-sqlite3'))(':memory:')"], { cwd: root });
  if (status !== 0) npm('rebuild better-sqlite3', root);
}
