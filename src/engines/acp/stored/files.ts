import { readdir, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Launch } from '../../../core/engine.ts';
import type { Listed } from '../profile.ts';

export const homeOf = (env: Launch['env']): string => env.HOME ?? homedir();

/** The paths in a folder. One that is missing, or is a file, has none. */
export const childrenOf = async (folder: string): Promise<string[]> =>
  (await readdir(folder).catch(() => [])).map((name) => join(folder, name));

/** Reads files from the newest on, and only until `limit` of them have proved to be sessions. */
export async function readNewest(
  files: string[],
  limit: number,
  read: (file: string) => Promise<Omit<Listed, 'updatedAt'> | undefined>,
): Promise<Listed[]> {
  const dated = await Promise.all(
    files.map(async (file) => ({ file, updatedAt: (await stat(file).catch(() => undefined))?.mtimeMs ?? 0 })),
  );
  const sessions = new Map<string, Listed>();
  for (const { file, updatedAt } of dated.sort((a, b) => b.updatedAt - a.updatedAt)) {
    if (sessions.size >= limit) break;
    // One damaged file must not hide the others.
    const session = await read(file).catch(() => undefined);
    if (session && !sessions.has(session.id))
      sessions.set(session.id, { ...session, updatedAt: Math.round(updatedAt) });
  }
  return [...sessions.values()];
}
