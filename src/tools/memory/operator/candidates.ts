import type { Database } from '../../../state/database.ts';
import { keepsApart } from '../graph/merge.ts';
import { type Node, Nodes } from '../graph/nodes.ts';
import type { Scope } from '../scopes.ts';

const THRESHOLD = 0.85;
/** Each name is compared with this many of those that follow it in the alphabet. */
const NEIGHBOURS = 4;
const MAX_CANDIDATES = 50;

type Counted = Node & { facts: number };

export interface Candidate {
  loser: Counted;
  survivor: Counted;
}

function pairsOf(alias: string): string[] {
  const letters = [...alias.replaceAll(' ', '')];
  return letters.slice(1).map((letter, i) => letters[i] + letter);
}

/** Dice's coefficient of two names' pairs of letters. */
function likeness(a: string, b: string): number {
  const [first, second] = [new Set(pairsOf(a)), new Set(pairsOf(b))];
  return (2 * [...first].filter((pair) => second.has(pair)).length) / (first.size + second.size || 1);
}

/** Pairs of nodes with the same or nearly the same name, or people of whom one has the other's name and more. */
export function mergeCandidates(db: Database, scope: Scope): Candidate[] {
  const nodes = new Nodes(db, scope);
  const names = db.all<Node & { alias: string }>(
    'SELECT alias, n.* FROM memory_aliases a CROSS JOIN memory_nodes n ON n.id = node WHERE a.scope = ? ORDER BY alias, node',
    scope.id,
  );
  const sql = 'SELECT count(*) AS facts FROM memory_facts WHERE subject = @id OR object = @id';
  const counted = ({ id, kind, name, account, merged_into }: Node): Counted => ({
    id,
    kind,
    name,
    account,
    merged_into,
    facts: db.get<Counted>(sql, { id })?.facts ?? 0,
  });
  const found = new Map<string, Candidate>();
  for (const [i, a] of names.entries()) {
    for (const b of names.slice(i + 1, i + 1 + NEIGHBOURS)) {
      const alike =
        a.alias === b.alias ||
        likeness(a.alias, b.alias) >= THRESHOLD ||
        (a.kind === 'person' && b.alias.startsWith(`${a.alias} `));
      if (!alike || a.id === b.id || keepsApart(nodes, a, b)) continue;
      // A person's own account survives, or else the node with more facts.
      const [survivor, loser] = [counted(a), counted(b)].sort(
        (x, y) => Number(!!y.account) - Number(!!x.account) || y.facts - x.facts || x.id - y.id,
      ) as [Counted, Counted];
      found.set(`${loser.id} ${survivor.id}`, { loser, survivor });
      if (found.size === MAX_CANDIDATES) return [...found.values()];
    }
  }
  return [...found.values()];
}
