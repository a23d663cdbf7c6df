import * as z from 'zod';
import { FarhandError, messageOf } from '../../core/errors.ts';
import { escapeMarkdown, excerpt } from '../../core/markdown-text.ts';
import { MINUTE } from '../../core/timing.ts';
import { untilStored } from '../../state/database.ts';
import { wordsOf } from '../../turns/request.ts';
import type { Bot } from '../bot.ts';
import { defineTool } from '../capability.ts';
import { carryOn, forgetLimit, limitedTurn } from './carry-on.ts';
import { texts } from './texts.ts';

export const MIGRATIONS = [
  `CREATE TABLE limits (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, resets_at INTEGER, retry_at INTEGER);
  CREATE INDEX limits_to_retry ON limits (retry_at) WHERE retry_at IS NOT NULL;`,
];

/** The vendor's clock is not ours. */
const MARGIN_MS = 30_000;
/** A timer stands still while the computer sleeps, so a long wait is taken in steps. */
const LONGEST_WAIT_MS = 5 * MINUTE;

function retry(bot: Bot, id: number): void {
  const t = texts[bot.locale];
  const turn = bot.turns.store.byId(id);
  const conversation = turn && bot.conversations.byId(turn.conversation);
  forgetLimit(bot, id);
  if (!turn || !conversation) return;
  const words = excerpt(wordsOf(turn.request));
  let notice = t.retryDropped(words);
  try {
    if (id > conversation.sinceTurn) {
      carryOn(bot, conversation, turn, 'retry', String(id));
      notice = t.retrying(words);
    }
  } catch (error) {
    if (!(error instanceof FarhandError)) throw error;
    notice = `⚠️ “${words}”: ${error.message}`;
  }
  bot.outbox.post(conversation, escapeMarkdown(notice));
}

/** One timer, for the earliest retry, and none while nothing waits. */
export function runRetries(bot: Bot, stopping: AbortSignal): void {
  let timer: NodeJS.Timeout | undefined;
  const look = () => {
    clearTimeout(timer);
    if (stopping.aborted) return;
    const sql = 'SELECT turn, retry_at AS at FROM limits WHERE retry_at IS NOT NULL ORDER BY turn';
    const waiting = bot.db.all<{ turn: number; at: number }>(sql);
    const now = Date.now();
    const due = waiting.filter(({ at }) => at <= now);
    const waits = waiting.filter(({ at }) => at > now).map(({ at }) => at - now);
    if (waits.length) timer = setTimeout(wake, Math.min(LONGEST_WAIT_MS, ...waits)).unref();
    for (const { turn } of due) bot.db.transaction(() => retry(bot, turn));
  };
  const wake = () =>
    void untilStored(look).catch((error) => bot.log.error('A retry could not start', { error: messageOf(error) }));
  bot.events.subscribe(({ type }) => type === 'retry.planned' && wake());
  stopping.addEventListener('abort', () => clearTimeout(timer));
  wake();
}

export const turnRetry = defineTool({
  name: 'turn_retry',
  description: 'Try a turn that met a usage limit again when the limit resets, or cancel that.',
  input: z.object({ turn: z.int(), cancel: z.boolean().default(false) }),
  output: z.object({ at: z.string().optional() }),
  right: (_input, { caller }) => (caller.door === 'command' ? 'use' : 'drive'),
  effect: 'add',
  forPeople: true,
  handler({ turn, cancel }, context) {
    const { bot, caller, locale } = context;
    bot.requireHub();
    const { conversation, resetsAt } = limitedTurn(context, turn);
    if (!resetsAt) throw new FarhandError('unsupported', texts[locale].noResetTime);
    const at = cancel ? undefined : resetsAt + MARGIN_MS;
    bot.db.transaction(() => {
      bot.db.run('UPDATE limits SET retry_at = ? WHERE turn = ?', at, turn);
      const type = cancel ? 'retry.cancelled' : 'retry.planned';
      bot.events.record({ type, conversation: conversation.id, turn, by: caller, data: { at } });
    });
    return { at: at ? new Date(at).toISOString() : undefined };
  },
});
