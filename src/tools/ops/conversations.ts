import { excerpt } from '../../core/markdown-text.ts';
import { redact } from '../../core/secrets.ts';
import type { Conversation } from '../../state/conversations.ts';
import { wordsOf } from '../../turns/request.ts';
import type { Bot } from '../bot.ts';
import { iso } from './shapes.ts';

const RECENT_TURNS = 10;

function summaryOf(bot: Bot, conversation: Conversation) {
  const { key, channel, place, title, topic, preferences, activeAt } = conversation;
  const open = bot.turns.open(conversation);
  const running = open.filter((turn) => turn.startedAt !== undefined).length;
  const engine = preferences.engine ?? bot.settings.config.engine;
  const counts = { running, queued: open.length - running };
  return { key, channel, private: place.private, title, topic, engine, activeAt: iso(activeAt), ...counts };
}

export function listConversations(bot: Bot, { limit, offset }: { limit: number; offset: number }) {
  const found = bot.conversations.recent(limit + 1, offset);
  return {
    conversations: found.slice(0, limit).map((conversation) => summaryOf(bot, conversation)),
    next: found.length > limit ? offset + limit : undefined,
  };
}

export function inspectConversation(bot: Bot, conversation: Conversation) {
  const shown = (text: string) => excerpt(redact(text), 200);
  return {
    ...summaryOf(bot, conversation),
    folder: bot.sessions.folderOf(conversation).cwd,
    approvals: conversation.preferences.approvals ?? bot.settings.config.approvals,
    live: !!bot.sessions.live(conversation),
    sessions: bot.db.all<{ engine: string; id: string }>(
      'SELECT engine, id FROM sessions WHERE conversation = ?',
      conversation.id,
    ),
    turns: bot.turns.store.history(conversation, { limit: RECENT_TURNS }).map((turn) => ({
      id: turn.id,
      at: iso(turn.createdAt),
      outcome: turn.state,
      words: shown(wordsOf(turn.request)),
      answer: shown(turn.answer ?? ''),
    })),
  };
}
