import type { Turn } from '../../turns/turn.ts';
import type { Bot } from '../bot.ts';

/** Archives that the engine has not heard of. The person may answer with words instead of Continue. */

type Waiting = { turn: number; notes: string }[];

const REMEMBERED = 5;

const storeOf = (bot: Bot) => bot.store('archives');

export function rememberWaiting(bot: Bot, { id, conversation }: Turn, notes: string): void {
  const key = String(conversation.id);
  const earlier = storeOf(bot).get<Waiting>(key) ?? [];
  storeOf(bot).set(key, [...earlier, { turn: id, notes }].slice(-REMEMBERED));
}

export function takeWaiting(bot: Bot, { conversation, request: { origin } }: Turn): string | undefined {
  const key = String(conversation.id);
  const waiting = ['chat', 'button', 'continue'].includes(origin.kind) && storeOf(bot).get<Waiting>(key);
  if (!waiting) return undefined;
  storeOf(bot).delete(key);
  const continued = origin.kind === 'continue' && Number(origin.ref);
  const unseen = waiting.filter(({ turn }) => turn > conversation.sinceTurn && turn !== continued);
  return unseen.map(({ notes }) => `[Sent just before this]\n${notes}`).join('\n');
}
