import { FarhandError } from '../../../core/errors.ts';
import { escapeMarkdown } from '../../../core/markdown-text.ts';
import { MINUTE } from '../../../core/timing.ts';
import type { ToolContext } from '../../capability.ts';
import { missingFor } from '../models/endpoints.ts';
import { ensureScope, findScope, setState, stateOf } from '../scopes.ts';
import { texts } from '../texts.ts';
import { chatFor } from '../viewer.ts';
import { rouse } from './listen.ts';

interface Change {
  conversation?: string;
  enabled?: boolean;
  muteMinutes?: number;
}

/** Whichever door turns the companion on or off, the group is told, in the same transaction. */
export async function setCompanion({ conversation, enabled, muteMinutes }: Change, context: ToolContext) {
  const { bot, caller, locale } = context;
  const { db } = bot;
  const t = texts[locale];
  const chat = chatFor(context, conversation);
  if (chat.place.private) throw new FarhandError('invalid_input', t.onlyInGroups);
  if (enabled && !bot.access.group(chat.channel, chat.place.chat).allowed)
    throw new FarhandError('forbidden', t.allowFirst);
  const missing = missingFor(bot, 'reply', 'gate');
  const current = () => findScope(db, chat.channel, chat.place);
  const advice = enabled ? await bot.channels.get(chat.channel)?.groupAdvice?.('all') : undefined;

  db.transaction(() => {
    if (enabled !== undefined && enabled !== !!current()?.companion) {
      const scope = ensureScope(bot, chat);
      db.run('UPDATE memory_scopes SET companion = ? WHERE id = ?', Number(enabled), scope.id);
      db.run('UPDATE memory_log SET owed = 0 WHERE scope = ? AND owed', scope.id);
      setState(db, scope, { mutedUntil: undefined, told: missing && 'not_configured' });
      bot.events.record({ type: 'companion.switched', conversation: chat.id, by: caller, data: { enabled } });
      const warnings = [missing && t.noModel(escapeMarkdown(missing)), advice && `⚠️ ${escapeMarkdown(advice)}`];
      bot.outbox.post(chat, enabled ? [t.arrived, ...warnings].filter(Boolean).join('\n\n') : t.left);
      db.afterCommit(() => void rouse(bot, scope));
    }
    if (muteMinutes === undefined) return;
    const scope = current();
    if (!scope?.companion) throw new FarhandError('conflict', t.isOff);
    setState(db, scope, { mutedUntil: Math.floor(Date.now() + muteMinutes * MINUTE) });
  });
  const scope = current();
  const { mutedUntil = 0 } = scope ? stateOf(db, scope) : {};
  return {
    enabled: !!scope?.companion,
    mutedUntil: mutedUntil > Date.now() ? new Date(mutedUntil).toISOString() : undefined,
    missing,
    advice,
  };
}
