import { escapeMarkdown, excerpt } from '../core/markdown-text.ts';
import { lowerRole } from '../core/people.ts';
import { closeLeftoverCards } from './asking/cards.ts';
import type { BotCore } from './bot-core.ts';
import { type TurnRecord, type TurnResult, wordsOf } from './request.ts';
import { continueButton, interruptedResult, recordResult } from './run/ending.ts';
import { reportLostBackground } from './sessions/background.ts';
import { type KeptSession, keptSessions } from './sessions/kept.ts';
import { turnTexts } from './texts.ts';
import { viewId } from './turn.ts';
import type { StoredTurn } from './turn-store.ts';

const MAX_ATTEMPTS = 3;

/** How a turn that the last hub left open ends, or undefined if it can simply run. */
function fateOf(bot: BotCore, stored: StoredTurn, runQueued: boolean): TurnResult | undefined {
  const t = turnTexts[bot.locale];
  const { state, request } = stored;
  if (stored.answered) return { outcome: 'done', answer: stored.answer ?? '' };
  if (state === 'running' || request.awaited || !runQueued) return interruptedResult(bot, request, stored.answer ?? '');
  if (stored.attempts < MAX_ATTEMPTS) return undefined;
  return { outcome: 'refused', answer: '', problem: t.setAside(excerpt(wordsOf(request))) };
}

/** Whether the session, and the turn that ran in it, could be gone on with. */
function takeUp(bot: BotCore, kept: KeptSession): boolean {
  const conversation = bot.conversations.byId(kept.conversation);
  if (!conversation || kept.unsettled || bot.sessions.placement.nameOf(conversation) !== kept.machine) return false;
  if (!kept.turn) return !!bot.sessions.takeUp(kept, conversation);
  const stored = bot.turns.store.byId(kept.turn.id);
  const by = stored && !stored.endedAt && !stored.request.awaited && bot.access.recheck(stored.request.by);
  if (!by) return false;
  return bot.turns.takeUp(stored, conversation, kept, { ...kept.turn, role: lowerRole(kept.turn.role, by.role) });
}

/** Sessions that outlived the last hub. Their machines close those that nobody takes up. */
function takeUpSessions(bot: BotCore, wanted: boolean): void {
  const { machines } = bot.sessions.placement;
  if (!machines) return;
  void machines.ready();
  const store = keptSessions(bot);
  for (const { key, value } of store.list<KeptSession>('')) if (!wanted || !takeUp(bot, value)) store.delete(key);
}

/**
 * At start. A turn that an engine had seen never runs again by itself: the person is told, and may
 * continue it. Turns that were still queued run in order, unless `runQueued` is false.
 */
export function recoverTurns(bot: BotCore, runQueued: boolean): void {
  closeLeftoverCards(bot);
  reportLostBackground(bot);
  takeUpSessions(bot, runQueued);
  const goingOn = new Set(bot.turns.open().map(({ id }) => id));
  const unfinished = bot.turns.store.unfinished().filter(({ id }) => !goingOn.has(id));
  if (!unfinished.length) return;
  bot.db.transaction(() => {
    const waiting: TurnRecord[] = [];
    bot.db.afterCommit(() => {
      for (const { id, conversation, request } of waiting) bot.turns.restore(id, conversation, request);
    });
    for (const stored of unfinished) {
      const conversation = bot.conversations.byId(stored.conversation);
      if (!conversation) continue;
      const { id, request } = stored;
      const turn = { id, conversation, request };
      const result = fateOf(bot, stored, runQueued);
      if (!result) {
        waiting.push(turn);
        continue;
      }
      if (result.problem && request.show !== 'none') {
        const markdown = [request.heading, escapeMarkdown(result.problem)].filter(Boolean).join('\n\n');
        const notice = { markdown, buttons: [[continueButton(bot, id)]], replyTo: request.messages?.[0]?.id };
        bot.outbox.post(conversation, notice, {
          turn: id,
          replaces: request.show === 'live' ? viewId(id, stored.views) : undefined,
        });
      }
      recordResult(bot, turn, { result });
    }
  });
}
