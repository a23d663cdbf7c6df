import type { KeyValueStore } from '../core/ports.ts';
import { DAY, HOUR } from '../core/timing.ts';
import { hashSecret, randomSecret } from './tokens.ts';

const LIFETIME_MS = { link: 12 * HOUR, cookie: 30 * DAY };
export const COOKIE_SECONDS = LIFETIME_MS.cookie / 1000;

type Kind = keyof typeof LIFETIME_MS;

/** Browser logins: a link's one-time token becomes a cookie. Only hashes are stored. */
export class Logins {
  constructor(private readonly store: KeyValueStore) {}

  newLinkToken(): string {
    return this.issue('link');
  }

  /** Uses a link's token up, and gives the cookie's value. */
  redeem(token: string): string | undefined {
    if (!this.valid('link', token)) return undefined;
    this.store.delete(`link:${hashSecret(token)}`);
    return this.issue('cookie');
  }

  knows(cookie: string): boolean {
    return this.valid('cookie', cookie);
  }

  private valid(kind: Kind, secret: string): boolean {
    return (this.store.get<number>(`${kind}:${hashSecret(secret)}`) ?? 0) > Date.now();
  }

  private issue(kind: Kind): string {
    for (const { key, value } of this.store.list<number>('')) if (value <= Date.now()) this.store.delete(key);
    const secret = randomSecret();
    this.store.set(`${kind}:${hashSecret(secret)}`, Date.now() + LIFETIME_MS[kind]);
    return secret;
  }
}
