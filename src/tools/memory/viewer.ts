import type { Conversation } from '../../state/conversations.ts';
import { seesWholeBot } from '../../turns/caller.ts';
import type { ToolContext } from '../capability.ts';
import { targetOf } from '../target.ts';
import { memorySection } from './settings.ts';

/** The chat whose memory a call means. Work that was handed on uses that of the chat where its answer is read. */
export function chatFor(context: ToolContext, key?: string): Conversation {
  const { bot, caller } = context;
  if (key === undefined) return caller.seat.conversation;
  // An allowed group has no conversation until somebody has spoken there.
  const group = seesWholeBot(caller) && bot.access.groups().find(({ channel, chat }) => `${channel}:${chat}` === key);
  return group ? bot.conversations.at(group.channel, { chat: group.chat, private: false }) : targetOf(context, key);
}

/** Engines and desktop agents can run commands, so what strangers said is kept from them. */
export const seesStrangers = ({ bot, caller }: ToolContext): boolean =>
  caller.door === 'operator' || bot.settings.section(memorySection).shareStrangers;
