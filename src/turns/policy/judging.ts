import { isInside, isOwnFile, isToolConfig, realPath } from '../../access/paths.ts';
import type { Action } from '../../core/engine-events.ts';
import { defineErrand } from '../../core/machine.ts';
import type { Need } from './policy.ts';
import { effectOf, type Rule } from './rule-matching.ts';

/** The parts of a verdict that follow links, and so are made on the machine that has the files. */

export function needOfPaths(home: string, folder: string, requested: Action): Need {
  const cwd = realPath(folder, '.');
  const paths = (requested.paths ?? []).map((path) => realPath(cwd, path));
  const action = { ...requested, paths };
  const own = paths.some((path) => isOwnFile(home, path));
  const inside = paths.length > 0 && !own && paths.every((path) => isInside(cwd, path));
  if (action.kind === 'read') return { action, right: inside ? 'use' : 'machine', sensitive: own };
  if (action.kind !== 'edit') return { action, right: 'machine' };
  const named = (requested.paths ?? []).map((path) => `/${path}`);
  const config = [...paths, ...named].some((path) => isToolConfig(isInside(cwd, path) ? path.slice(cwd.length) : path));
  return { action, right: 'machine', confined: inside, sensitive: own || config };
}

export const judgePaths = defineErrand('judgePaths', ({ cwd, action }: { cwd: string; action: Action }, { home }) =>
  needOfPaths(home, cwd, action),
);

export const applyRules = defineErrand(
  'applyRules',
  ({ cwd, action, rules }: { cwd: string; action: Action; rules: Rule[] }) =>
    effectOf(rules, action, realPath(cwd, '.')),
);
