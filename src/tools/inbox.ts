import { type FileHandle, lstat, mkdir, mkdtemp, open, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { FarhandError, systemCodeOf } from '../core/errors.ts';
import { defineTexts } from '../core/texts.ts';
import type { Bot } from './bot.ts';

/**
 * Where received files live: one new folder per turn under a workspace's `.farhand/inbox`. An agent
 * or a repository can put anything there, so nothing is written or removed through a link.
 */

const texts = defineTexts({
  en: { blocked: (path: string) => `${path} is a link or a file. Remove it and send again.` },
  zh: { blocked: (path) => `${path} 是链接或文件。请删除后重新发送。` },
});

const OWN_FOLDER = /^\d{4}-\d\d-\d\d-\w{6}$/;

/** Its keys are the inboxes that this bot has used. */
const storeOf = (bot: Bot) => bot.store('inboxes');

const isItself = async (path: string) => (await realpath(path).catch(() => undefined)) === path;

/** An empty folder that git ignores and that is removed once it is old. */
export async function newInboxFolder(bot: Bot, cwd: string): Promise<string> {
  const inbox = join(await realpath(cwd), '.farhand', 'inbox');
  for (const path of [dirname(inbox), inbox]) {
    await mkdir(path, { mode: 0o700 }).catch((error) => {
      if (systemCodeOf(error) !== 'EEXIST') throw error;
    });
    if (!(await lstat(path)).isDirectory()) throw new FarhandError('forbidden', texts[bot.locale].blocked(path));
  }
  const store = storeOf(bot);
  if (!store.get(inbox)) store.set(inbox, Date.now());
  const folder = await mkdtemp(join(inbox, `${new Date().toISOString().slice(0, 10)}-`));
  await writeFile(join(folder, '.gitignore'), '*\n', { flag: 'wx' });
  return folder;
}

/** Opens a file that did not exist, in a folder that is still where it was made. */
export async function createFile(path: string): Promise<FileHandle> {
  if (!(await isItself(dirname(path)))) throw new FarhandError('forbidden', `${dirname(path)} was moved or replaced.`);
  return open(path, 'wx', 0o600);
}

/** Removes the folders that farhand made in one inbox before `keptSince`. False if the inbox is no longer there. */
export async function removeOldFolders(inbox: string, keptSince: number): Promise<boolean> {
  if (!(await isItself(inbox))) return false;
  for (const name of await readdir(inbox)) {
    const stat = OWN_FOLDER.test(name) && (await lstat(join(inbox, name)).catch(() => undefined));
    if (stat && stat.mtimeMs < keptSince) await rm(join(inbox, name), { recursive: true, force: true });
  }
  return true;
}

/** Removes the old folders of every inbox that this bot has used. */
export async function pruneInboxes(bot: Bot, keptSince: number): Promise<void> {
  const store = storeOf(bot);
  for (const { key: inbox } of store.list('')) if (!(await removeOldFolders(inbox, keptSince))) store.delete(inbox);
}
