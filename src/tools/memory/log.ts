import type { InboundMessage } from '../../core/inbound.ts';
import type { Role } from '../../core/people.ts';
import { redact } from '../../core/secrets.ts';
import type { Database } from '../../state/database.ts';
import type { Scope } from './scopes.ts';

export type AuthorRole = Role | 'stranger';

/** One entry of a group's log. */
export interface Line {
  id: number;
  conversation: number;
  /** `own` is the companion's. */
  kind: 'message' | 'reaction' | 'own';
  /** The platform's id. */
  ref: string | null;
  account: string | null;
  name: string;
  role: AuthorRole;
  at: number;
  text: string;
  reply_to: string | null;
  /** It is addressed to the companion, which has not dealt with it yet. */
  owed: number;
}

export const wordsOf = ({ text, context, attachments }: InboundMessage): string =>
  [text, context && `[passed on: ${context}]`, ...attachments.map(({ kind, name }) => `[${kind}: ${name}]`)]
    .filter(Boolean)
    .join(' ');

/** The new line's id, or undefined if the log has this one already. */
export function append(db: Database, scope: Scope, line: Omit<Line, 'id'>): number | undefined {
  return db.get<{ id: number }>(
    `INSERT OR IGNORE INTO memory_log (scope, conversation, kind, ref, account, name, role, at, text, reply_to, owed)
     VALUES (@scope, @conversation, @kind, @ref, @account, @name, @role, @at, @text, @reply_to, @owed) RETURNING id`,
    { ...line, text: redact(line.text).toWellFormed(), scope: scope.id },
  )?.id;
}

export const linesAfter = (db: Database, scope: Scope, after: number, limit: number): Line[] =>
  db.all('SELECT * FROM memory_log WHERE scope = ? AND id > ? ORDER BY id LIMIT ?', scope.id, after, limit);

/** The newest lines after a given one, oldest first; of one topic, or of them all. */
export const latestLines = (db: Database, scope: Scope, limit: number, conversation?: number, after = 0): Line[] =>
  db
    .all<Line>(
      `SELECT * FROM memory_log WHERE scope = ? AND id > ? AND conversation = coalesce(?, conversation)
       ORDER BY id DESC LIMIT ?`,
      scope.id,
      after,
      conversation,
      limit,
    )
    .reverse();
