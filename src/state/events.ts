import type { Requester } from '../core/people.ts';
import { redact } from '../core/secrets.ts';
import type { Database } from './database.ts';

export interface NewEvent {
  /** `area.verb`, such as `turn.ended` or `access.revoked`. */
  type: string;
  conversation?: number;
  turn?: number;
  by?: Requester;
  /** Small facts. A `resource` key names the MCP resource that changed, and its subscribers are told. */
  data?: Record<string, unknown>;
}

export interface LoggedEvent {
  id: number;
  at: number;
  type: string;
  conversation?: number;
  turn?: number;
  /** `channel:id` of the person, if it was one. */
  actor?: string;
  data: Record<string, unknown>;
}

/** The one log of what happened. Audit, timeline and usage are views of it. */
export class EventLog {
  private readonly listeners = new Set<(event: LoggedEvent) => void>();

  constructor(private readonly db: Database) {}

  /** Call it inside the transaction that makes the change. */
  record({ type, conversation, turn, by, data = {} }: NewEvent): void {
    const at = Date.now();
    const actor = by?.person && `${by.person.channel}:${by.person.id}`;
    const id = this.db.insert(
      'INSERT INTO events (at, type, conversation, turn, actor, data) VALUES (?, ?, ?, ?, ?, ?)',
      at,
      type,
      conversation,
      turn,
      actor,
      redact(JSON.stringify(data)),
    );
    if (!this.listeners.size) return;
    this.db.afterCommit(() => {
      for (const listener of this.listeners) listener({ id, at, type, conversation, turn, actor, data });
    });
  }

  /** Hears each event of this process once it is committed. Returns the way to stop. */
  subscribe(listener: (event: LoggedEvent) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}
