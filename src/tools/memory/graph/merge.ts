import { FarhandError } from '../../../core/errors.ts';
import type { Database } from '../../../state/database.ts';
import { addRecord, recordsOf } from '../records.ts';
import type { Scope } from '../scopes.ts';
import { type Fact, Facts } from './facts.ts';
import { type Node, Nodes } from './nodes.ts';

const ENDS = ['subject', 'object'] as const;

/** Why two nodes are surely not one, if there is a reason. */
export function keepsApart(nodes: Nodes, a: Node, b: Node): string | undefined {
  if (a.kind !== b.kind) return 'One is a person and the other a concept.';
  return nodes.accountsOf(a).length && nodes.accountsOf(b).length ? 'They are two different accounts.' : undefined;
}

function moveAliases(db: Database, scope: Scope, remove: [number, string[]], add: [number, string[]]): void {
  for (const alias of remove[1]) db.run('DELETE FROM memory_aliases WHERE node = ? AND alias = ?', remove[0], alias);
  for (const alias of add[1]) db.run('INSERT OR IGNORE INTO memory_aliases VALUES (?, ?, ?)', scope.id, alias, add[0]);
}

/** Gives the survivor the loser's facts and names, and returns the id of the record by which it can be undone. */
export function merge(
  db: Database,
  scope: Scope,
  pair: [number, number],
  how: { by: string; force?: boolean },
): number {
  const nodes = new Nodes(db, scope);
  const facts = new Facts(db, scope);
  return db.transaction(() => {
    const [loser, survivor] = pair.map((id) => {
      const node = nodes.byId(id);
      if (!node) throw new FarhandError('not_found', `This chat has no node ${id}. See: farhand memory facts NAME`);
      if (node.merged_into)
        throw new FarhandError('conflict', `Node ${id} is already part of node ${node.merged_into}.`);
      return node;
    }) as [Node, Node];
    if (loser.id === survivor.id) throw new FarhandError('invalid_input', 'Name two different nodes.');
    const obstacle = !how.force && keepsApart(nodes, loser, survivor);
    if (obstacle) throw new FarhandError('conflict', `${obstacle} Add --force to merge them anyway.`);

    const [subject = [], object = []] = ENDS.map((end) =>
      db
        .all<Fact>(`SELECT * FROM memory_facts WHERE ${end} = ?`, loser.id)
        .map((fact) => facts.change(fact, { [end]: survivor.id }).id),
    );
    const aliases = nodes.aliases(loser.id);
    const had = nodes.aliases(survivor.id);
    const gained = aliases.filter((alias) => !had.includes(alias));
    moveAliases(db, scope, [loser.id, aliases], [survivor.id, gained]);
    db.run('UPDATE memory_nodes SET merged_into = ? WHERE id = ?', survivor.id, loser.id);
    const moved = { subject, object, aliases, gained };
    return addRecord(db, scope, 'merge', { loser: loser.id, survivor: survivor.id, by: how.by, moved });
  });
}

/** Facts that the survivor has gained since the merge stay with it. */
export function rollBack(db: Database, scope: Scope, id: number): { loser: number; survivor: number } {
  const facts = new Facts(db, scope);
  return db.transaction(() => {
    const merges = recordsOf(db, scope, 'merge');
    const record = merges.find((each) => each.id === id);
    if (!record) throw new FarhandError('not_found', `This chat has no merge ${id}. See: farhand memory status`);
    if (record.rolledBackAt) throw new FarhandError('conflict', `Merge ${id} has been rolled back already.`);
    const { loser, survivor, moved } = record;
    const later = merges.findLast((it) => it.id > id && !it.rolledBackAt && [it.loser, it.survivor].includes(survivor));
    if (later) throw new FarhandError('conflict', `Merge ${later.id} builds on this one. Roll that back first.`);

    for (const end of ENDS) {
      for (const factId of moved[end]) {
        const fact = facts.byId(factId);
        if (fact) facts.change(fact, { [end]: loser });
      }
    }
    moveAliases(db, scope, [survivor, moved.gained], [loser, moved.aliases]);
    db.run('UPDATE memory_nodes SET merged_into = NULL WHERE id = ?', loser);
    db.run("UPDATE memory_records SET data = json_set(data, '$.rolledBackAt', ?) WHERE id = ?", Date.now(), id);
    return { loser, survivor };
  });
}
