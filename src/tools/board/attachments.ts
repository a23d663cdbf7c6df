import { randomUUID } from 'node:crypto';
import { constants, createReadStream, rmSync } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { safeName } from '../../core/file-names.ts';
import type { Bot } from '../bot.ts';
import type { CommandContext, ToolContext } from '../capability.ts';
import { authorizeFile } from '../files.ts';
import { createFile, newInboxFolder } from '../inbox.ts';
import { writeForCaller } from '../workspace-files.ts';
import { MAX_ITEMS } from './inputs.ts';
import { idOf, type Task } from './model.ts';
import { refusal } from './store.ts';

/** A task owns copies of its files, so they outlive the workspace that they came from. */

const MAX_MEGABYTES = 100;

interface StoredFile {
  name: string;
  size: number;
  stored: string;
}

export const filesFolder = (bot: Bot): string => join(bot.paths.folder, 'board');

export const filesOf = (bot: Bot, task: Task): StoredFile[] =>
  bot.db.all('SELECT name, size, stored FROM task_files WHERE task = ?', task.id);

export const removeStored = (bot: Bot, stored: string): void => rmSync(join(filesFolder(bot), stored), { force: true });

export function requireSmall(bot: Bot, bytes: number): void {
  if (bytes > MAX_MEGABYTES * 2 ** 20) throw refusal(bot, 'over_limit', (t) => t.tooBig(MAX_MEGABYTES));
}

/** One level down in a new inbox folder, so that no name meets the inbox's own files. */
async function newFolder(bot: Bot, cwd: string): Promise<string> {
  await mkdir(cwd, { recursive: true, mode: 0o700 });
  const folder = join(await newInboxFolder(bot, cwd), 'board');
  await mkdir(folder);
  return folder;
}

export async function copyIn(context: ToolContext, given: string): Promise<StoredFile> {
  const { bot } = context;
  const { path, size } = await authorizeFile(context, 'board_update', given);
  requireSmall(bot, size);
  const stored = randomUUID();
  await mkdir(filesFolder(bot), { recursive: true, mode: 0o700 });
  await copyFile(path, join(filesFolder(bot), stored), constants.COPYFILE_FICLONE);
  return { name: basename(path), size, stored };
}

/** Saves the files of a command's message, or of the one that it replies to, in the workspace. Gives their paths. */
export async function receiveFiles(context: CommandContext): Promise<string[]> {
  const { bot, conversation, message, signal } = context;
  const channel = bot.channels.get(conversation.channel);
  const sent = message?.attachments.length ? message.attachments : (message?.quote?.attachments ?? []);
  if (!channel || !sent.length) return [];
  async function* capped(chunks: AsyncIterable<Buffer>) {
    let size = 0;
    for await (const chunk of chunks) {
      size += chunk.length;
      requireSmall(bot, size);
      yield chunk;
    }
  }
  return writeForCaller(context, async (cwd) => {
    const paths: string[] = [];
    for (const attachment of sent) {
      requireSmall(bot, attachment.size ?? 0);
      const path = join(await newFolder(bot, cwd), safeName(attachment.name));
      const source = await channel.download(attachment, signal);
      await pipeline(source, capped, (await createFile(path)).createWriteStream(), { signal });
      paths.push(path);
    }
    return paths;
  });
}

export function detach(bot: Bot, task: Task, name: string): void {
  const sql = 'DELETE FROM task_files WHERE task = ? AND name = ? RETURNING stored';
  const file = bot.db.get<{ stored: string }>(sql, task.id, name);
  if (!file) throw refusal(bot, 'not_found', (t) => t.noFile(idOf(task.id)));
  bot.db.afterCommit(() => removeStored(bot, file.stored));
}

/** It replaces a file of the same name. */
export function attach(bot: Bot, task: Task, { name, size, stored }: StoredFile): void {
  const files = filesOf(bot, task);
  if (files.some((file) => file.name === name)) detach(bot, task, name);
  else if (files.length >= MAX_ITEMS) throw refusal(bot, 'over_limit', (t) => t.tooMany(MAX_ITEMS));
  bot.db.run('INSERT INTO task_files VALUES (?, ?, ?, ?)', task.id, name, size, stored);
}

/** Puts copies where a run may read them without asking, and gives their paths. */
export async function handOver(bot: Bot, task: Task, cwd: string): Promise<string[]> {
  const files = filesOf(bot, task);
  if (!files.length) return [];
  const folder = await newFolder(bot, cwd);
  for (const { name, stored } of files) {
    const copy = await createFile(join(folder, name));
    await pipeline(createReadStream(join(filesFolder(bot), stored)), copy.createWriteStream());
  }
  return files.map(({ name }) => join(folder, name));
}

/** Posts a task's files to the caller's chat, and gives their names. */
export async function sendFiles({ bot, caller }: ToolContext, task: Task): Promise<string[]> {
  const files = filesOf(bot, task);
  bot.requireHub();
  for (const { name, stored } of files) {
    const file = await bot.outbox.stage({ kind: 'file', name, path: join(filesFolder(bot), stored) });
    bot.outbox.post(caller.conversation, { markdown: idOf(task.id), file });
  }
  return files.map(({ name }) => name);
}
