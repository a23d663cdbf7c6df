import { parseMoment } from '../../core/moments.ts';
import type { Bot } from '../bot.ts';

/** A date, a time or a delay, read as a reminder's is. A bare date is that day's start in the bot's zone. */
export function parseStart(bot: Bot, words: string): number {
  const text = words.replace(/^in\s+/i, '').replace(/^\d{4}-\d\d-\d\d$/, '$&T00:00');
  const when = /^\d[^:：]*$/.test(text) ? { in: text } : { at: text };
  return parseMoment(when, bot.settings.timezone, Date.now(), bot.locale);
}
