import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import type { Launch } from '../../../core/engine.ts';
import { signal } from '../../process/tree.ts';
import type { Listed, Query } from '../profile.ts';
import { childrenOf, homeOf, readNewest } from './files.ts';

/** A session in which nothing was said has no last prompt. */
const State = z.object({
  cwd: z.string(),
  title: z.string().optional(),
  lastPrompt: z.string(),
  archived: z.literal(false).optional(),
});

async function read(file: string) {
  const { cwd, title, lastPrompt } = State.parse(JSON.parse(await readFile(file, 'utf8')));
  // Each process that has the session open leaves a file whose name begins with its pid.
  const pids = (await childrenOf(join(dirname(file), 'presence'))).map((path) => Number.parseInt(basename(path), 10));
  const held = pids.some((pid) => pid > 0 && signal(pid, 0));
  return { id: basename(dirname(file)), cwd, preview: title || lastPrompt, held };
}

/** Its `session/list` leaves out the sessions begun in a terminal. */
export async function kimiSessions(env: Launch['env'], { limit, id }: Query): Promise<Listed[]> {
  const projects = await childrenOf(join(env.KIMI_CODE_HOME ?? join(homeOf(env), '.kimi-code'), 'sessions'));
  const folders = (await Promise.all(projects.filter((path) => basename(path)[0] !== '.').map(childrenOf))).flat();
  const files = folders
    .filter((path) => id === undefined || basename(path) === id)
    .map((path) => join(path, 'state.json'));
  return readNewest(files, limit, read);
}
