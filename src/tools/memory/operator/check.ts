import type { Check } from '../../../core/ports.ts';
import type { Bot } from '../../bot.ts';
import { allScopes } from '../scopes.ts';
import { statusOf } from './views.ts';

export function checkMemory(bot: Bot): Check[] {
  return allScopes(bot.db)
    .filter((scope) => scope.companion)
    .map((scope): Check => {
      const { conversation, facts, missing, deadLetters } = statusOf(bot, scope);
      const name = `companion in ${conversation}`;
      if (missing) return { name, status: 'warn', detail: 'It has no model and stays silent.', fix: `Set ${missing}.` };
      if (!deadLetters) return { name, status: 'ok', detail: `Facts: ${facts}` };
      const fix = `farhand memory digest --chat ${conversation}`;
      return { name, status: 'warn', detail: `Batches that could not be digested: ${deadLetters}`, fix };
    });
}
