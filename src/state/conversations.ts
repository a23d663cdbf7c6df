import { randomBytes } from 'node:crypto';
import type { ApprovalMode } from '../core/engine.ts';
import type { Place } from '../core/inbound.ts';
import type { Database } from './database.ts';

/** What an owner set from chat. It wins over `config.json` for that conversation. */
export interface Preferences {
  engine?: string;
  approvals?: ApprovalMode;
  ui?: 'summary' | 'verbose';
  /** Where its engine runs and its folder is. It counts only in a hub that has other machines. */
  machine?: string;
  /** A folder that an owner chose. */
  workspace?: string;
  /** By engine name. */
  tuning?: Record<string, { model?: string; effort?: string; fast?: boolean }>;
  /** The bot's extra MCP servers, switched on or off by name. */
  servers?: Record<string, boolean>;
}

/** A chat, topic or thread of a bot, with its own engine session, queue and preferences. */
export interface Conversation {
  id: number;
  /** `channel:chat`, `channel:chat/thread`, or `side:name`. */
  key: string;
  channel: string;
  place: Place;
  /** The conversation of the place itself. It differs from `id` only in a side conversation. */
  anchor: number;
  /** Whose standing approval rules apply. */
  rulesOf: number;
  title?: string;
  topic?: string;
  preferences: Preferences;
  /** Turns up to this one came before the last `/new`. */
  sinceTurn: number;
  activeAt: number;
}

interface Row {
  id: number;
  key: string;
  channel: string;
  chat: string;
  thread: string | null;
  private: number;
  anchor: number | null;
  inherits: number;
  title: string | null;
  topic: string | null;
  preferences: string;
  since_turn: number;
  active_at: number;
}

export const conversationKey = (channel: string, { chat, thread }: Pick<Place, 'chat' | 'thread'>): string =>
  `${channel}:${chat}${thread ? `/${thread}` : ''}`;

export class Conversations {
  constructor(private readonly db: Database) {}

  byId(id: number): Conversation | undefined {
    const row = this.db.get<Row>('SELECT * FROM conversations WHERE id = ?', id);
    return row && this.fromRow(row);
  }

  byKey(key: string): Conversation | undefined {
    const row = this.db.get<Row>('SELECT * FROM conversations WHERE key = ?', key);
    return row && this.fromRow(row);
  }

  /** The same conversation as it is stored now. */
  fresh(conversation: Conversation): Conversation {
    return this.byId(conversation.id) ?? conversation;
  }

  /** Chats, topics and threads, the most recently active first. */
  recent(limit: number, offset = 0): Conversation[] {
    const sql = 'SELECT * FROM conversations WHERE anchor IS NULL ORDER BY active_at DESC LIMIT ? OFFSET ?';
    return this.db.all<Row>(sql, limit, offset).map((row) => this.fromRow(row));
  }

  /** The conversation of a place, made on first use. */
  at(channel: string, place: Place): Conversation {
    const key = conversationKey(channel, place);
    return this.byKey(key) ?? this.create(key, channel, place);
  }

  /**
   * A conversation with its own session and queue that shows in another's place: a scheduled run, a
   * side question, a delegated job. With `inherit` it follows that one's preferences and rules.
   * Without a name it is a new one.
   */
  side(anchor: Conversation, options: { name?: string; inherit: boolean; title?: string }): Conversation {
    const key = `side:${options.name ?? randomBytes(9).toString('base64url')}`;
    return this.byKey(key) ?? this.create(key, anchor.channel, anchor.place, { ...options, anchor: anchor.anchor });
  }

  touch(id: number, title?: string, topic?: string): void {
    const sql = 'UPDATE conversations SET active_at = ?, title = coalesce(?, title), topic = ? WHERE id = ?';
    this.db.run(sql, Date.now(), title, topic, id);
  }

  /** Merges into the preferences, at any depth. `null` removes a key. */
  prefer(id: number, patch: { [Key in keyof Preferences]?: unknown }): void {
    const sql = 'UPDATE conversations SET preferences = json_patch(preferences, ?) WHERE id = ?';
    this.db.run(sql, JSON.stringify(patch), id);
  }

  /** What was said so far is no longer part of the thread. */
  startOver(id: number): void {
    this.db.run('UPDATE conversations SET since_turn = (SELECT coalesce(max(id), 0) FROM turns) WHERE id = ?', id);
  }

  moveChat(channel: string, from: string, to: string): void {
    // If the new id has spoken already, that young conversation steps aside for the one with the history.
    if (!this.byKey(conversationKey(channel, { chat: from }))) return;
    const key = conversationKey(channel, { chat: to });
    this.db.run("UPDATE conversations SET key = 'side:moved-' || id WHERE key = ?", key);
    this.db.run(
      `UPDATE conversations SET chat = @to, key = iif(anchor IS NULL, @key || coalesce('/' || thread, ''), key)
       WHERE channel = @channel AND chat = @from`,
      { channel, from, to, key },
    );
  }

  private create(
    key: string,
    channel: string,
    place: Place,
    side?: { anchor: number; inherit: boolean; title?: string },
  ): Conversation {
    const row = this.db.quickTransaction(() =>
      this.db.get<Row>(
        `INSERT INTO conversations (key, channel, chat, thread, private, anchor, inherits, title, active_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET key = key RETURNING *`,
        key,
        channel,
        place.chat,
        place.thread,
        Number(place.private),
        side?.anchor,
        Number(side?.inherit ?? false),
        side?.title,
        Date.now(),
      ),
    );
    return this.fromRow(row as Row);
  }

  private fromRow(row: Row): Conversation {
    const parent = row.inherits && row.anchor ? this.byId(row.anchor) : undefined;
    const own: Preferences = JSON.parse(row.preferences);
    // A folder means nothing on another machine, so whoever has its own does not inherit one.
    if (own.workspace) delete parent?.preferences.machine;
    return {
      id: row.id,
      key: row.key,
      channel: row.channel,
      place: { chat: row.chat, private: row.private === 1, ...(row.thread ? { thread: row.thread } : {}) },
      anchor: row.anchor ?? row.id,
      rulesOf: parent?.id ?? row.id,
      title: row.title ?? undefined,
      topic: row.topic ?? undefined,
      preferences: { ...parent?.preferences, ...own },
      sinceTurn: row.since_turn,
      activeAt: row.active_at,
    };
  }
}
