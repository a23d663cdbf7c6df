import { randomInt } from 'node:crypto';
import type { Person } from '../core/people.ts';
import { MINUTE } from '../core/timing.ts';
import type { Database } from '../state/database.ts';

/** No 0, O, 1 or I: the code is read off a phone and typed. */
const ALPHABET = '23456789ABCDEFGHJKLMNPQRSTUVWXYZ';
export const PAIRING_MINUTES = 15;
const MAX_PENDING = 20;

export type PairingRequest = Person & { code: string; expiresAt: number };

/** Short-lived codes that a stranger is given in chat, and that an operator enters to let them in. */
export class Pairing {
  constructor(private readonly db: Database) {}

  /** The code to tell this person; undefined if they were told within a minute, or too many are waiting. */
  offer({ channel, id, name }: Person): string | undefined {
    const now = Date.now();
    this.db.run('DELETE FROM pairings WHERE expires_at <= ?', now);
    const sql = 'SELECT code, told_at FROM pairings WHERE channel = ? AND id = ?';
    const open = this.db.get<{ code: string; told_at: number }>(sql, channel, id);
    if (open ? now - open.told_at < MINUTE : this.pending().length >= MAX_PENDING) return undefined;
    const code = open?.code ?? Array.from({ length: 6 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
    const expiresAt = now + PAIRING_MINUTES * MINUTE;
    this.db.run('REPLACE INTO pairings VALUES (?, ?, ?, ?, ?, ?)', code, channel, id, name, now, expiresAt);
    return code;
  }

  pending(): PairingRequest[] {
    return this.db.all(
      'SELECT code, channel, id, name, expires_at AS expiresAt FROM pairings WHERE expires_at > ?',
      Date.now(),
    );
  }

  /** Uses a code up, and says whose it was. */
  redeem(typed: string): Person | undefined {
    const code = typed.toUpperCase().replace(/[^A-Z0-9]/g, '');
    return this.db.get(
      'DELETE FROM pairings WHERE code = ? AND expires_at > ? RETURNING channel, id, name',
      code,
      Date.now(),
    );
  }
}
