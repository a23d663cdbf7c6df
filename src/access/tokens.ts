import { createHash, randomBytes } from 'node:crypto';
import { FarhandError } from '../core/errors.ts';
import type { Requester } from '../core/people.ts';
import type { Database } from '../state/database.ts';
import type { EventLog } from '../state/events.ts';

export const randomSecret = (): string => randomBytes(32).toString('base64url');
export const hashSecret = (secret: string): string => createHash('sha256').update(secret).digest('hex');

/** A token names its bot, so that the server knows where to look it up. */
export const newToken = (bot: string): string => `fh_${bot}.${randomSecret()}`;
export const botOfToken = (token: string): string | undefined => /^fh_([\w-]+)\./.exec(token)?.[1];

export interface TokenGrant {
  name: string;
  /** Capabilities and tools that it may call; all of them if absent. */
  tools?: string[];
  admin: boolean;
  createdAt: number;
}

interface Row {
  name: string;
  tools: string | null;
  admin: number;
  created_at: number;
}

const fromRow = (row: Row): TokenGrant => ({
  name: row.name,
  tools: row.tools === null ? undefined : JSON.parse(row.tools),
  admin: row.admin === 1,
  createdAt: row.created_at,
});

/** Long-lived tokens for MCP over HTTP. Only their hashes are stored. */
export class Tokens {
  constructor(
    private readonly bot: string,
    private readonly db: Database,
    private readonly events: EventLog,
  ) {}

  create({ name, tools, admin }: Omit<TokenGrant, 'createdAt'>, by: Requester): string {
    const token = newToken(this.bot);
    this.db.transaction(() => {
      const sql = 'INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?)';
      if (!this.db.run(sql, name, hashSecret(token), tools && JSON.stringify(tools), Number(admin), Date.now())) {
        throw new FarhandError('conflict', `A token named "${name}" exists. Revoke it, or pick another name.`);
      }
      this.events.record({ type: 'token.created', by, data: { name, tools, admin } });
    });
    return token;
  }

  find(token: string): TokenGrant | undefined {
    const row = this.db.get<Row>('SELECT * FROM tokens WHERE hash = ?', hashSecret(token));
    return row && fromRow(row);
  }

  list(): TokenGrant[] {
    return this.db.all<Row>('SELECT * FROM tokens ORDER BY created_at').map(fromRow);
  }

  revoke(name: string, by: Requester): void {
    this.db.transaction(() => {
      if (!this.db.run('DELETE FROM tokens WHERE name = ?', name)) {
        throw new FarhandError('not_found', `No token is named "${name}". See: farhand token list`);
      }
      this.events.record({ type: 'token.revoked', by, data: { name } });
    });
  }
}
