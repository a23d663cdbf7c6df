import type { Place } from '../../core/inbound.ts';
import type { Conversation } from '../../state/conversations.ts';
import type { Database } from '../../state/database.ts';
import type { Bot } from '../bot.ts';

/** One group or private chat, with all its topics. Every row of memory belongs to exactly one. */
export interface Scope {
  id: number;
  /** The chat's main conversation. When a group gets a new id, this takes the scope along. */
  conversation: number;
  companion: number;
}

export interface WarmUpState {
  nextAt?: number;
  /** The last one sent. It has a `line` until it has been judged as answered or ignored. */
  last?: { at: number; line?: number };
  /** The local day of the last one, and how many that day has had. */
  day?: string;
  sentThatDay?: number;
  /** In a row. */
  ignored?: number;
  /** When each node was last the topic. */
  topics?: Record<string, number>;
}

export interface ScopeState {
  /** The last line of the log that a digest has dealt with, and the last that has left the context. */
  digested?: number;
  summarised?: number;
  summaryFailures?: number;
  /** Grows with each `/forget`. Work that began before one is thrown away. */
  erasures?: number;
  /** Which model, of which size, made the vectors, and the last fact that has one. */
  vectors?: { model: string; size: number; upTo: number };
  /** The fingerprint of the graph that the last dry run saw, and the merges that it proposed. */
  plan?: { fingerprint: string; merges: [loser: number, survivor: number][] };
  mutedUntil?: number;
  /** Why the companion cannot speak, once the group has been told. */
  told?: string;
  warmUp?: WarmUpState;
  counts?: Record<string, number>;
}

export const findScope = (db: Database, channel: string, { chat }: Place): Scope | undefined =>
  db.get(
    `SELECT s.id, conversation, companion FROM memory_scopes s CROSS JOIN conversations c ON c.id = conversation
     WHERE channel = ? AND chat = ? ORDER BY s.id`,
    channel,
    chat,
  );

export function ensureScope(bot: Bot, { channel, place }: Pick<Conversation, 'channel' | 'place'>): Scope {
  return bot.db.transaction(() => {
    const known = findScope(bot.db, channel, place);
    if (known) return known;
    const conversation = bot.conversations.at(channel, { chat: place.chat, private: place.private }).id;
    const id = bot.db.insert('INSERT INTO memory_scopes (conversation) VALUES (?)', conversation);
    return { id, conversation, companion: 0 };
  });
}

export const allScopes = (db: Database): Scope[] => db.all('SELECT id, conversation, companion FROM memory_scopes');

export const chatOf = (bot: Bot, scope: Scope) => bot.conversations.byId(scope.conversation) as Conversation;

export const stateOf = (db: Database, scope: Scope): ScopeState =>
  JSON.parse(db.get<{ state: string }>('SELECT state FROM memory_scopes WHERE id = ?', scope.id)?.state ?? '{}');

/** Replaces the keys that are given. `undefined` removes one. */
export function setState(db: Database, scope: Scope, change: ScopeState): void {
  db.quickTransaction(() => {
    const state = JSON.stringify({ ...stateOf(db, scope), ...change });
    db.run('UPDATE memory_scopes SET state = ? WHERE id = ?', state, scope.id);
  });
}

export function count(db: Database, scope: Scope, name: string): void {
  const { counts = {} } = stateOf(db, scope);
  setState(db, scope, { counts: { ...counts, [name]: (counts[name] ?? 0) + 1 } });
}
