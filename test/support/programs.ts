import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { describe } from 'vitest';
import { ROOT } from './folders.ts';

const searchPath = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', resolve(ROOT, '.cache/tools/bin')];

/** The full path of a system program, or undefined. `node24` stands for any Node of version 24 or later. */
export function findProgram(name) {
  const candidates = searchPath.map((folder) => join(folder, name === 'node24' ? 'node' : name)).filter(existsSync);
  if (name !== 'node24') return candidates[0];
  return candidates.find((node) => Number.parseInt(execFileSync(node, ['-p', 'process.versions.node']), 10) >= 24);
}

/** A suite that needs system programs. Without them it is reported by name as not run. */
export function describeWith(programs, title, body) {
  const missing = programs.filter((name) => !findProgram(name));
  describe.skipIf(missing.length > 0)(missing.length ? `${title} (needs ${missing.join(', ')})` : title, body);
}
