import type { Requester } from '../../core/people.ts';
import type { Conversation } from '../../state/conversations.ts';
import type { Database } from '../../state/database.ts';
import type { EventLog } from '../../state/events.ts';
import type { Rule } from './rule-matching.ts';

/** Each conversation's standing grants and denials. */
export class Rules {
  constructor(
    private readonly db: Database,
    private readonly events: EventLog,
  ) {}

  list({ rulesOf }: Conversation): (Rule & { id: number })[] {
    const sql = 'SELECT id, effect, kind, pattern, exact FROM rules WHERE conversation = ? ORDER BY id';
    const rows = this.db.all<Omit<Rule, 'exact'> & { id: number; exact: number }>(sql, rulesOf);
    return rows.map((row) => ({ ...row, exact: row.exact === 1 }));
  }

  add({ rulesOf }: Conversation, rule: Rule, by?: Requester): void {
    this.db.transaction(() => {
      const sql = 'INSERT INTO rules (conversation, effect, kind, pattern, exact) VALUES (?, ?, ?, ?, ?)';
      this.db.run(sql, rulesOf, rule.effect, rule.kind, rule.pattern, Number(rule.exact));
      this.events.record({ type: 'rule.added', conversation: rulesOf, by, data: { ...rule } });
    });
  }

  /** With no id, all of them. Returns how many went. */
  remove({ rulesOf }: Conversation, id: number | undefined, by: Requester): number {
    return this.db.transaction(() => {
      const count = this.db.run('DELETE FROM rules WHERE conversation = ? AND id = coalesce(?, id)', rulesOf, id);
      if (count) this.events.record({ type: 'rule.removed', conversation: rulesOf, by, data: { id, count } });
      return count;
    });
  }
}
