import type { Database } from '../../../state/database.ts';
import { recordsOf, removeRecords } from '../records.ts';
import { type Scope, setState, stateOf } from '../scopes.ts';
import { type Fact, Facts } from './facts.ts';
import { Nodes } from './nodes.ts';
import { nodesOf } from './search-index.ts';

/** Without it SQLite leaves deleted text in the file's free space. It holds for the connection from then on. */
export const overwriteWhatIsDeleted = (db: Database): void => void db.sqlite.pragma('secure_delete = ON');

/** Everything that is about a person, or that rests on their words; the newest first. */
export function factsOfPerson(db: Database, scope: Scope, account: string): Fact[] {
  return db.all(
    `SELECT * FROM memory_facts WHERE scope = @scope AND (@node IN (subject, object) OR author = @account OR EXISTS (
       SELECT 1 FROM json_each(sources) CROSS JOIN memory_log l ON l.id = value WHERE l.account = @account
     )) ORDER BY id DESC`,
    { scope: scope.id, account, node: new Nodes(db, scope).ofAccount(account)?.id },
  );
}

/** Erases a person from the log, the graph and the indexes, in one transaction. */
export function forget(db: Database, scope: Scope, account: string): { facts: number; messages: number } {
  overwriteWhatIsDeleted(db);
  const erased = db.transaction(() => {
    const nodes = new Nodes(db, scope);
    const facts = new Facts(db, scope);
    const person = nodes.ofAccount(account);
    const accounts = new Set([account, ...(person ? nodes.accountsOf(person) : [])]);
    const theirs = new Map([...accounts].flatMap((each) => factsOfPerson(db, scope, each)).map((it) => [it.id, it]));
    for (const fact of theirs.values()) facts.erase(fact);

    // A concept that only they spoke of would still tell what they spoke of.
    const orphans = [...new Set([...theirs.values()].flatMap(nodesOf))]
      .flatMap((id) => nodes.byId(id) ?? [])
      .filter((node) => !db.get('SELECT 1 FROM memory_facts WHERE subject = @id OR object = @id', { id: node.id }))
      .filter((node) => !nodes.accountsOf(node).length);
    const gone = new Set(
      [...(person ? [person] : []), ...orphans].flatMap((it) => nodes.family(it)).map(({ id }) => id),
    );
    for (const id of gone) {
      db.run('DELETE FROM memory_aliases WHERE node = ?', id);
      db.run('DELETE FROM memory_nodes WHERE id = ?', id);
    }
    const merges = recordsOf(db, scope, 'merge').filter(({ loser, survivor }) => gone.has(loser) || gone.has(survivor));
    // Summaries and the companion's own lines may retell anything, and nothing says which of them do.
    removeRecords(db, [...merges, ...recordsOf(db, scope, 'summary')]);
    db.run("UPDATE memory_log SET text = '' WHERE scope = ? AND kind = 'own'", scope.id);
    const sql = 'DELETE FROM memory_log WHERE scope = ? AND account IN (SELECT value FROM json_each(?))';
    const messages = db.run(sql, scope.id, JSON.stringify([...accounts]));
    setState(db, scope, { erasures: (stateOf(db, scope).erasures ?? 0) + 1, plan: undefined });
    return { facts: theirs.size, messages };
  });
  // The write-ahead log still holds the old pages.
  db.afterCommit(() => db.sqlite.pragma('wal_checkpoint(TRUNCATE)'));
  return erased;
}
