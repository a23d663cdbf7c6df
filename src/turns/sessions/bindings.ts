import type { Conversation } from '../../state/conversations.ts';
import type { Database } from '../../state/database.ts';

/** Which of an engine's stored sessions a conversation goes on with. */
export interface Binding {
  id: string;
  /** Go on under a new id, and leave that session untouched. */
  fork: boolean;
  /** The conversation's last turn that the session has seen. */
  lastTurn: number;
}

export class Bindings {
  constructor(private readonly db: Database) {}

  get(conversation: Conversation, engine: string): Binding | undefined {
    const sql = 'SELECT id, fork, last_turn AS lastTurn FROM sessions WHERE conversation = ? AND engine = ?';
    const row = this.db.get<{ id: string; fork: number; lastTurn: number }>(sql, conversation.id, engine);
    return row && { ...row, fork: row.fork === 1 };
  }

  /** It takes effect when the conversation's session is next opened. */
  set(conversation: Conversation, engine: string, { id, fork, lastTurn }: Binding): void {
    const sql = 'REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)';
    this.db.quickTransaction(() => this.db.run(sql, conversation.id, engine, id, Number(fork), lastTurn));
  }

  /** With no engine, those of all engines. */
  forget(conversation: Conversation, engine?: string): void {
    this.db.run(
      'DELETE FROM sessions WHERE conversation = ? AND engine = coalesce(?, engine)',
      conversation.id,
      engine,
    );
  }
}
