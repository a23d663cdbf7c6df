import type { AccessLists } from '../core/channel.ts';
import type { Person, Requester, Role } from '../core/people.ts';
import type { KeyValueStore } from '../core/ports.ts';
import type { Section } from '../state/config.ts';
import type { Conversation } from '../state/conversations.ts';
import type { Database } from '../state/database.ts';
import type { EventLog } from '../state/events.ts';
import type { Settings } from '../state/settings.ts';

/** Whether a stranger who writes in private is offered a pairing code. */
export type AccessPolicy = 'pairing' | 'allowlist';
export type Listen = 'mentions' | 'all';
export type Member = Person & { role: Role };

type Identity = Pick<Person, 'channel' | 'id'>;

/** Who is let in: the union of `config.json` and what owners granted from chat or the CLI. */
export class Access {
  constructor(
    private readonly db: Database,
    private readonly events: EventLog,
    private readonly settings: Settings,
    private readonly store: KeyValueStore,
    private readonly channels: Section<AccessLists>[],
  ) {}

  roleOf({ channel, id }: Identity): Role | undefined {
    const listed = this.lists(channel);
    if (listed?.owners.includes(id)) return 'owner';
    const granted = this.db.get<{ role: Role }>('SELECT role FROM people WHERE channel = ? AND id = ?', channel, id);
    return granted?.role ?? (listed?.users.includes(id) ? 'user' : undefined);
  }

  /** The requester with today's role, never a higher one than before; undefined if they have lost access. */
  recheck<By extends Requester>(by: By): By | undefined {
    const role = by.person ? this.roleOf(by.person) : by.role;
    return role && { ...by, role: by.role === 'user' ? 'user' : role };
  }

  /** Those listed in `config.json` first, then the others in the order in which they were let in. */
  members(): Member[] {
    const granted = this.db.all<Member>('SELECT channel, id, role, name FROM people ORDER BY rowid');
    const listed = this.channels.flatMap((section) => {
      const { owners, users } = this.settings.section(section);
      return [...owners, ...users].map((id) => ({ channel: section.key, id, name: id }));
    });
    const unique = new Map([...listed, ...granted].map((person) => [`${person.channel}:${person.id}`, person]));
    return [...unique.values()].map((person) => ({ ...person, role: this.roleOf(person) ?? 'user' }));
  }

  allow(person: Person, role: Role, by: Requester): void {
    if (role === 'user') this.unlist(person.channel, ['owners'], person.id);
    this.db.transaction(() => {
      const sql = 'INSERT INTO people VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET role = excluded.role';
      this.db.run(sql, person.channel, person.id, role, person.name);
      this.events.record({ type: 'access.allowed', by, data: { ...person, role } });
    });
  }

  revoke({ channel, id }: Identity, by: Requester): void {
    this.unlist(channel, ['owners', 'users'], id);
    this.db.transaction(() => {
      this.db.run('DELETE FROM people WHERE channel = ? AND id = ?', channel, id);
      this.events.record({ type: 'access.revoked', by, data: { channel, id } });
    });
  }

  get policy(): AccessPolicy {
    return this.store.get('policy') ?? 'pairing';
  }

  /** False while `/group off` silences the bot in every group. */
  get groupsOn(): boolean {
    return this.store.get('groupsOn') ?? true;
  }

  configure(change: { policy: AccessPolicy } | { groupsOn: boolean }, by: Requester): void {
    this.db.transaction(() => {
      for (const [key, value] of Object.entries(change)) this.store.set(key, value);
      this.events.record({ type: 'access.configured', by, data: change });
    });
  }

  group(channel: string, chat: string): { allowed: boolean; listen: Listen } {
    const sql = 'SELECT allowed, listen FROM groups WHERE channel = ? AND chat = ?';
    const row = this.db.get<{ allowed: number; listen: Listen }>(sql, channel, chat);
    return {
      allowed: row?.allowed === 1 || !!this.lists(channel)?.groups.includes(chat),
      listen: row?.listen ?? 'mentions',
    };
  }

  groups(): { channel: string; chat: string; listen: Listen }[] {
    const granted = this.db.all<{ channel: string; chat: string }>('SELECT channel, chat FROM groups WHERE allowed');
    const listed = this.channels.flatMap((section) =>
      this.settings.section(section).groups.map((chat) => ({ channel: section.key, chat })),
    );
    const unique = new Map([...listed, ...granted].map((group) => [`${group.channel}:${group.chat}`, group]));
    return [...unique.values()].map((group) => ({ ...group, listen: this.group(group.channel, group.chat).listen }));
  }

  setGroup(channel: string, chat: string, change: { allowed?: boolean; listen?: Listen }, by?: Requester): void {
    if (change.allowed === false) this.unlist(channel, ['groups'], chat);
    this.db.transaction(() => {
      this.db.run(
        `INSERT INTO groups VALUES (@channel, @chat, coalesce(@allowed, 0), coalesce(@listen, 'mentions'))
         ON CONFLICT DO UPDATE SET allowed = coalesce(@allowed, allowed), listen = coalesce(@listen, listen)`,
        { channel, chat, allowed: change.allowed === undefined ? null : Number(change.allowed), listen: change.listen },
      );
      this.events.record({ type: 'access.group', by, data: { channel, chat, ...change } });
    });
  }

  /** Remembers that an owner has spoken in a group, so that approvals can be asked there. */
  sawOwner({ channel, id }: Identity, chat: string): void {
    const key = `present:${channel}:${chat}:${id}`;
    if (!this.store.get(key)) this.store.set(key, id);
  }

  /** The owners who are known to read a conversation. */
  ownersIn({ channel, place }: Conversation): Identity[] {
    if (!place.private && !(this.groupsOn && this.group(channel, place.chat).allowed)) return [];
    const ids = place.private
      ? [place.chat]
      : this.store.list<string>(`present:${channel}:${place.chat}:`).map(({ value }) => value);
    return ids.map((id) => ({ channel, id })).filter((person) => this.roleOf(person) === 'owner');
  }

  private lists(channel: string): AccessLists | undefined {
    const section = this.channels.find(({ key }) => key === channel);
    return section && this.settings.section(section);
  }

  private unlist(channel: string, lists: (keyof AccessLists)[], id: string): void {
    const holding = lists.filter((list) => this.lists(channel)?.[list].includes(id));
    if (!holding.length) return;
    this.settings.edit((raw) => {
      const section = (raw[channel] ?? {}) as Record<string, unknown[]>;
      for (const list of holding) section[list] = (section[list] ?? []).filter((entry) => String(entry).trim() !== id);
      raw[channel] = section;
    });
  }
}
