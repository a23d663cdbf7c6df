import type { Conversation } from '../../state/conversations.ts';
import type { Turn } from '../../turns/turn.ts';
import type { Bot } from '../bot.ts';

/** Which running turn waits for which conversation's queue. A circle in this graph would never end. */

const waits = new Set<{ turn: Turn; from: string; to: string }>();

export const queueOf = (bot: Bot, conversation: Conversation): string => `${bot.name}#${conversation.id}`;

function leadsTo(start: string, goal: string): boolean {
  const reached = new Set([start]);
  for (const queue of reached) {
    // Background work outlives its turn, and then holds nobody up.
    for (const { turn, from, to } of waits) if (from === queue && turn.startedAt !== undefined) reached.add(to);
  }
  return reached.has(goal);
}

/** Notes the wait and gives the way to end it; or undefined, if it would close a circle. */
export function beginWait(bot: Bot, turn: Turn | undefined, to: string): (() => void) | undefined {
  if (turn?.startedAt === undefined) return () => {};
  const wait = { turn, from: queueOf(bot, turn.conversation), to };
  if (leadsTo(to, wait.from)) return undefined;
  waits.add(wait);
  return () => void waits.delete(wait);
}
