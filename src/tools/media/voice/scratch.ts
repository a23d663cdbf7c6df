import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Bot } from '../../bot.ts';
import { SCRATCH } from '../settings.ts';

async function remove(bot: Bot, folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  if (bot.db.sqlite.open) bot.db.quickTransaction(() => bot.store(SCRATCH).delete(folder));
}

/** Lends a private folder. It is noted, so that a killed process leaves nobody's voice behind for long. */
export async function withScratch<Result>(bot: Bot, work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'farhand-voice-'));
  try {
    bot.db.quickTransaction(() => bot.store(SCRATCH).set(folder, process.pid));
    return await work(folder);
  } finally {
    await remove(bot, folder);
  }
}

/** A CLI that began before this hub may still be transcribing. */
function isOtherProcess(pid: number): boolean {
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

export async function removeLeft(bot: Bot, folders: { key: string; value: number }[]): Promise<void> {
  for (const { key, value: pid } of folders) if (!isOtherProcess(pid)) await remove(bot, key);
}
