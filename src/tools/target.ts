import * as z from 'zod';
import { FarhandError } from '../core/errors.ts';
import type { Conversation } from '../state/conversations.ts';
import { seesWholeBot } from '../turns/caller.ts';
import type { ToolContext } from './capability.ts';

/** The input by which the CLI and the console name a conversation other than the home one. */
export const conversationInput = z.string().optional().describe('A conversation’s key; by default the caller’s own');

export function targetOf({ bot, caller }: ToolContext, key?: string): Conversation {
  if (key === undefined || key === caller.conversation.key) return bot.conversations.fresh(caller.conversation);
  const conversation = seesWholeBot(caller) ? bot.conversations.byKey(key) : undefined;
  if (!conversation)
    throw new FarhandError('not_found', `There is no conversation "${key}". See: farhand session list`);
  return conversation;
}
