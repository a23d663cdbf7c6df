import { FarhandError } from '../../core/errors.ts';
import { within } from '../../core/timing.ts';
import type { Conversation } from '../../state/conversations.ts';
import type { Bot } from '../bot.ts';
import type { ToolContext } from '../capability.ts';
import { targetOf } from '../target.ts';
import { attachmentOf } from './attachments.ts';
import { inspectFolder } from './machine.ts';
import { texts } from './texts.ts';

const ENDING_WAIT_MS = 3000;

/** Folders and stored sessions are those of the conversation's machine, so a new conversation gets one first. */
export const placedTarget = (context: ToolContext, key?: string): Promise<Conversation> =>
  context.bot.sessions.placement.placed(targetOf(context, key));

/** A conversation changes session or folder only at rest: nothing that was asked for may end up somewhere else. */
export function requireRest(bot: Bot, conversation: Conversation): void {
  const t = texts[bot.locale];
  if (attachmentOf(bot, conversation)) throw new FarhandError('conflict', t.inTerminal);
  const working = bot.turns.open().some((turn) => turn.conversation.id === conversation.id);
  if (working || bot.sessions.live(conversation)?.busy) throw new FarhandError('conflict', t.busy);
}

/** An answer goes out a moment before its turn ends, and a command sent in reply should not find it busy. */
export async function lastWordsSaid(bot: Bot, conversation: Conversation): Promise<void> {
  const answered = bot.turns.open(conversation).filter((turn) => turn.answered);
  if (answered.length) await within(ENDING_WAIT_MS, Promise.all(answered.map((turn) => turn.done)));
}

/** The key under which the `sessions` store holds what a conversation had before its first `/resume`. */
export const detourKey = ({ id }: Conversation): string => `before/${id}`;

/** The real path of a folder, on the conversation's machine, that an engine may work in. */
export async function usableFolder(bot: Bot, conversation: Conversation, path: string, from: string): Promise<string> {
  const t = texts[bot.locale];
  const folder = await bot.sessions.placement.run(conversation, inspectFolder, { path, from });
  if (folder.state === 'outside') throw new FarhandError('forbidden', t.outsideRoots(folder.path));
  if (folder.state === 'missing') throw new FarhandError('not_found', t.noFolder(folder.path));
  if (folder.state === 'own') throw new FarhandError('forbidden', t.ownFolder);
  return folder.path;
}
