import type { Database } from '../../state/database.ts';
import type { Scope } from './scopes.ts';

interface Range {
  first: number;
  last: number;
}

interface Kinds {
  summary: Range & { text: string };
  /** Lines that no digest could read. */
  dead: Range & { problem: string };
  merge: {
    loser: number;
    survivor: number;
    by: string;
    /** What it changed, so that a rollback can change exactly that back. */
    moved: { subject: number[]; object: number[]; aliases: string[]; gained: string[] };
    rolledBackAt?: number;
  };
}

export type Stored<Kind extends keyof Kinds> = Kinds[Kind] & { id: number; at: number };

export function addRecord<Kind extends keyof Kinds>(db: Database, scope: Scope, kind: Kind, data: Kinds[Kind]): number {
  const sql = 'INSERT INTO memory_records (scope, kind, at, data) VALUES (?, ?, ?, ?)';
  return db.insert(sql, scope.id, kind, Date.now(), JSON.stringify(data));
}

/** Oldest first. */
export function recordsOf<Kind extends keyof Kinds>(db: Database, scope: Scope, kind: Kind): Stored<Kind>[] {
  const sql = 'SELECT id, at, data FROM memory_records WHERE scope = ? AND kind = ? ORDER BY id';
  const rows = db.all<{ id: number; at: number; data: string }>(sql, scope.id, kind);
  return rows.map(({ data, ...row }) => ({ ...JSON.parse(data), ...row }));
}

/** Returns how many of them were still there. */
export const removeRecords = (db: Database, records: { id: number }[]): number =>
  records.filter(({ id }) => db.run('DELETE FROM memory_records WHERE id = ?', id)).length;
