import type { Database } from '../../../state/database.ts';
import type { Scope } from '../scopes.ts';
import type { Fact } from './facts.ts';
import { termsOf } from './words.ts';

/**
 * The valid facts, by their words and their nodes. A row's id is a shelf number followed by the fact's id, and each
 * scope has two shelves: its members' and its strangers'. A search reads only its own, however full the others are.
 */

const SHELF_BITS = 32n;

const shelfStart = (scope: Scope, strangers: boolean) => BigInt(scope.id * 2 + Number(strangers)) << SHELF_BITS;
const rowOf = (scope: Scope, fact: Fact) => shelfStart(scope, fact.role === 'stranger') + BigInt(fact.id);

/** No word looks like this, so no text can pass for a link to a node. */
export const nodeTerm = (node: number): string => `#${node}`;

export const nodesOf = ({ subject, object }: Fact): number[] => [subject, object].filter((node) => node !== null);

export function unindex(db: Database, scope: Scope, fact: Fact): void {
  db.run('DELETE FROM memory_search WHERE rowid = ?', rowOf(scope, fact));
}

export function index(db: Database, scope: Scope, fact: Fact): void {
  if (fact.invalid_at !== null) return;
  const terms = [...termsOf(fact.text).keys(), ...nodesOf(fact).map(nodeTerm)].join(' ');
  db.run('INSERT INTO memory_search (rowid, terms) VALUES (?, ?)', rowOf(scope, fact), terms);
}

export class Shelves {
  private readonly starts: bigint[];

  constructor(
    private readonly db: Database,
    scope: Scope,
    withStrangers: boolean,
  ) {
    this.starts = (withStrangers ? [false, true] : [false]).map((strangers) => shelfStart(scope, strangers));
  }

  /** Of each shelf, the newest facts that have all the terms. The limit is what keeps a common word cheap. */
  newest(terms: string[], limit: number): number[][] {
    const match = terms.map((term) => `"${term}"`).join(' ');
    return this.starts.map((start) =>
      this.db
        .all<{ id: number }>(
          `SELECT rowid - @start AS id FROM memory_search WHERE memory_search MATCH @match
           AND rowid > @start AND rowid < @end ORDER BY rowid DESC LIMIT @limit`,
          { match, start, end: start + (1n << SHELF_BITS), limit },
        )
        .map(({ id }) => id),
    );
  }

  /** The terms of those facts that are on these shelves. */
  termsOf(facts: number[]): Map<number, Set<string>> {
    const rows = this.starts.flatMap((start) =>
      this.db.all<{ id: number; terms: string }>(
        'SELECT value AS id, terms FROM json_each(?) CROSS JOIN memory_search s ON s.rowid = value + ?',
        JSON.stringify(facts),
        start,
      ),
    );
    return new Map(rows.map(({ id, terms }) => [id, new Set(terms.split(' '))]));
  }
}
