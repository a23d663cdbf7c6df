import { existsSync } from 'node:fs';
import * as z from 'zod';
import { excerpt } from '../../core/markdown-text.ts';
import type { Conversation } from '../../state/conversations.ts';
import type { Bot } from '../../tools/bot.ts';
import type { Instance } from './instance.ts';
import type { Call } from './settings.ts';

const session = z.object({
  telegramChatId: z.int(),
  telegramThreadId: z.int().optional(),
  /** Whatever the engine. */
  codexSessionId: z.string(),
  resume: z.object({ workspacePath: z.string() }).nullish(),
});

const job = z.object({
  chatId: z.int(),
  messageThreadId: z.int().optional(),
  userId: z.int(),
  cronExpr: z.string(),
  timezone: z.string().optional(),
  prompt: z.string(),
  enabled: z.boolean().default(true),
  runOnce: z.boolean().default(false),
  targetAt: z.string().optional(),
  sessionMode: z.string().optional(),
  deliveryMode: z.string().optional(),
  mute: z.boolean().default(false),
});

/** Throws unless the chat is known and has access. */
function conversationOf(from: Instance, bot: Bot, id: number, thread?: number): Conversation {
  const found = from.chat(id, thread);
  if (!found) throw new Error('the folder does not say which chat that is');
  const { channel, ...place } = found;
  const allowed = place.private
    ? bot.access.roleOf({ channel, id: place.chat })
    : bot.access.group(channel, place.chat).allowed;
  if (!allowed) throw new Error('that chat has no access');
  return bot.conversations.at(channel, place);
}

/** An engine finds a session by its folder, so a chat that goes on with one keeps working where it did. */
export async function carrySessions(from: Instance, bot: Bot, usualFolder: string): Promise<void> {
  const { chats = [] } = from.read('session.json', z.object({ chats: z.array(z.unknown()) })) ?? {};
  for (const [index, written] of chats.entries()) {
    await from.tries(`session ${index + 1} of session.json`, () => {
      const { telegramChatId, telegramThreadId, codexSessionId: id, resume } = session.parse(written);
      // A placeholder for a chat in which no turn has run.
      if (id.startsWith('telegram-')) return;
      const conversation = conversationOf(from, bot, telegramChatId, telegramThreadId);
      const workspace = resume?.workspacePath ?? usualFolder;
      if (!bot.sessions.folderOf(conversation).trusted) throw new Error('a user gets a folder of their own');
      if (!existsSync(workspace)) throw new Error(`its folder ${workspace} is gone`);
      bot.sessions.bindings.set(conversation, bot.settings.config.engine, { id, fork: false, lastTurn: 0 });
      bot.conversations.prefer(conversation.id, { workspace });
      from.carried.push(`the session of ${conversation.key}, which keeps working in ${workspace}`);
    });
  }
}

export async function carryJobs(from: Instance, bot: Bot, call: Call): Promise<void> {
  const { jobs = [] } = from.read('cron-jobs.json', z.object({ jobs: z.array(z.unknown()) })) ?? {};
  for (const [index, written] of jobs.entries()) {
    await from.tries(`job ${index + 1} of cron-jobs.json`, async () => {
      const { chatId, messageThreadId, userId, cronExpr, runOnce, targetAt, enabled, mute, ...same } =
        job.parse(written);
      if (runOnce && !(Date.parse(targetAt ?? '') > Date.now())) throw new Error('its time has passed');
      const conversation = conversationOf(from, bot, chatId, messageThreadId).key;
      const added = await call('cron_add', {
        ...same,
        conversation,
        ...(runOnce ? { at: targetAt } : { cron: cronExpr }),
      });
      const person = from.person(userId);
      // The job has the operator's rights now, so an owner must look at one that somebody else wrote.
      const foreign = added.deliveryMode === 'agent' && !(person && bot.access.roleOf(person) === 'owner');
      const reason = [!enabled && 'it was off', foreign && 'no owner wrote it', mute && 'it was muted'].find(Boolean);
      if (reason) await call('cron_toggle', { id: added.id, enabled: false });
      from.carried.push(`job ${added.id} "${excerpt(same.prompt)}"${reason ? `, paused because ${reason}` : ''}`);
    });
  }
}
