import { excerpt } from '../../../core/markdown-text.ts';
import type { Database } from '../../../state/database.ts';
import type { Scope } from '../scopes.ts';
import { aliasOf, possibleAliases } from './words.ts';

const MAX_NAME_LENGTH = 80;
const MEMBERS_FACT = "SELECT 1 FROM memory_facts WHERE (subject = @id OR object = @id) AND role != 'stranger'";

export type Node = {
  id: number;
  kind: 'person' | 'concept';
  name: string;
  /** Set for a person who has spoken. Two people with one name differ in it. */
  account: string | null;
  merged_into: number | null;
};

/** One scope's people and concepts, and their names. */
export class Nodes {
  constructor(
    private readonly db: Database,
    private readonly scope: Scope,
  ) {}

  byId(id: number): Node | undefined {
    return this.db.get('SELECT * FROM memory_nodes WHERE id = ? AND scope = ?', id, this.scope.id);
  }

  /** After a merge, that is the survivor. */
  ofAccount(account: string): Node | undefined {
    let node = this.db.get<Node>('SELECT * FROM memory_nodes WHERE scope = ? AND account = ?', this.scope.id, account);
    while (node?.merged_into) node = this.byId(node.merged_into);
    return node;
  }

  named(name: string): Node[] {
    return this.withAliases([aliasOf(name)]);
  }

  /** The nodes whose names occur in a text, those with the longest name first. */
  mentionedIn(text: string, limit: number): Node[] {
    return this.withAliases(possibleAliases(text)).slice(0, limit);
  }

  aliases(node: number): string[] {
    const sql = 'SELECT alias FROM memory_aliases WHERE node = ? ORDER BY alias';
    return this.db.all<{ alias: string }>(sql, node).map(({ alias }) => alias);
  }

  addAlias(node: number, name: string): void {
    const alias = aliasOf(excerpt(name, MAX_NAME_LENGTH));
    if (alias) this.db.run('INSERT OR IGNORE INTO memory_aliases VALUES (?, ?, ?)', this.scope.id, alias, node);
  }

  create(kind: Node['kind'], name: string, account?: string): number {
    const sql = 'INSERT INTO memory_nodes (scope, kind, name, account) VALUES (?, ?, ?, ?)';
    const id = this.db.insert(sql, this.scope.id, kind, excerpt(name, MAX_NAME_LENGTH), account);
    this.addAlias(id, name);
    return id;
  }

  /** The node of someone who speaks. If the group has talked of exactly one person of that name, it is that one. */
  speaker(account: string, name: string, isStranger = false): number {
    const [namesake, ...others] = this.named(name).filter(({ kind }) => kind === 'person');
    // Anyone can take any name, and with the node comes the right to correct and erase what is known of it.
    const guarded = isStranger && namesake && this.family(namesake).some(({ id }) => this.db.get(MEMBERS_FACT, { id }));
    const unclaimed =
      namesake && !others.length && !guarded && !this.accountsOf(namesake).length ? namesake : undefined;
    const node = this.ofAccount(account) ?? unclaimed;
    if (!node) return this.create('person', name, account);
    if (node === unclaimed || node.account === account) {
      const sql = 'UPDATE memory_nodes SET account = ?, name = ? WHERE id = ?';
      this.db.run(sql, account, excerpt(name, MAX_NAME_LENGTH), node.id);
    }
    this.addAlias(node.id, name);
    return node.id;
  }

  /** A node and all that were merged into it. */
  family(node: Node): Node[] {
    const merged = this.db.all<Node>(
      'SELECT * FROM memory_nodes WHERE scope = ? AND merged_into = ?',
      this.scope.id,
      node.id,
    );
    return [node, ...merged.flatMap((each) => this.family(each))];
  }

  accountsOf(node: Node): string[] {
    return this.family(node).flatMap(({ account }) => account ?? []);
  }

  private withAliases(aliases: string[]): Node[] {
    return this.db.all(
      `SELECT n.* FROM json_each(?) j CROSS JOIN memory_aliases a ON a.scope = ? AND alias = j.value
       CROSS JOIN memory_nodes n ON n.id = node GROUP BY n.id ORDER BY max(length(alias)) DESC, n.id`,
      JSON.stringify(aliases),
      this.scope.id,
    );
  }
}
