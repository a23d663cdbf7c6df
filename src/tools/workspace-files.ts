import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Conversation } from '../state/conversations.ts';
import { transitFolder } from '../turns/run/transit.ts';
import type { Bot } from './bot.ts';
import type { ToolContext } from './capability.ts';
import { folderOf } from './files.ts';

/** Makes new files under a folder on the hub, and gives their paths. */
type Write = (folder: string) => Promise<string[]>;

/** Puts new files into a conversation's folder, on whichever machine that is, and gives their paths there. */
export async function writeInto(bot: Bot, where: Conversation, write: Write): Promise<string[]> {
  const { sessions } = bot;
  const current = bot.conversations.fresh(where);
  const conversation = bot.hub.running ? await sessions.placement.placed(current) : current;
  const { cwd } = sessions.folderOf(conversation);
  const machine = await sessions.placement.machineOf(conversation);
  if (!machine) return write(cwd);
  await mkdir(transitFolder(bot), { recursive: true, mode: 0o700 });
  const standIn = await mkdtemp(join(transitFolder(bot), 'in-'));
  try {
    const paths = await write(standIn);
    const entries = await readdir(standIn, { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
    if (files.length)
      await machine.deliver(
        standIn,
        files.map((file) => relative(standIn, file)),
        cwd,
      );
    return paths.map((path) => join(cwd, relative(standIn, path)));
  } finally {
    await rm(standIn, { recursive: true, force: true });
  }
}

/** `writeInto`, for the folder in which a caller works. */
export function writeForCaller(context: ToolContext, write: Write): Promise<string[]> {
  const { bot, caller } = context;
  const elsewhere = !caller.folder && bot.sessions.placement.nameOf(caller.conversation);
  return elsewhere ? writeInto(bot, caller.conversation, write) : write(folderOf(context));
}
