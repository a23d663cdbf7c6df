import type { KeyValueStore } from '../core/ports.ts';
import type { Database } from './database.ts';

export const KEY_VALUE_TABLE = `
  CREATE TABLE key_values (scope TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (scope, key)) WITHOUT ROWID;`;

const LAST_CHARACTER = '\u{10ffff}';

export function keyValueStore(db: Database, scope: string): KeyValueStore {
  return {
    get(key) {
      const row = db.get<{ value: string }>('SELECT value FROM key_values WHERE scope = ? AND key = ?', scope, key);
      return row && JSON.parse(row.value);
    },
    set(key, value) {
      db.quickTransaction(() => db.run('REPLACE INTO key_values VALUES (?, ?, ?)', scope, key, JSON.stringify(value)));
    },
    delete(key) {
      db.quickTransaction(() => db.run('DELETE FROM key_values WHERE scope = ? AND key = ?', scope, key));
    },
    list(prefix, page) {
      const rows = db.all<{ key: string; value: string }>(
        'SELECT key, value FROM key_values WHERE scope = ? AND key >= ? AND key < min(?, ?) ORDER BY key DESC LIMIT ?',
        scope,
        prefix,
        prefix + LAST_CHARACTER,
        page?.before ?? LAST_CHARACTER,
        page?.last ?? -1,
      );
      return rows.reverse().map(({ key, value }) => ({ key, value: JSON.parse(value) }));
    },
  };
}
