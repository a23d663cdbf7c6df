import { excerpt } from '../../core/markdown-text.ts';
import type { KeyValueStore } from '../../core/ports.ts';
import type { Entry } from './protocol.ts';

const PAGE_SIZE = 50;
const ORDER = 'order:';

const orderKey = (position: number): string => ORDER + String(position).padStart(12, '0');
const positionOf = (key: string): number => Number(key.slice(ORDER.length));

/** The chat's messages, by id and in order. */
export class History {
  private last: number | undefined;

  constructor(private readonly store: KeyValueStore) {}

  nextPosition(): number {
    this.last ??= positionOf(this.store.list(ORDER, { last: 1 })[0]?.key ?? orderKey(0));
    return ++this.last;
  }

  get(id: string): Entry | undefined {
    return this.store.get<Entry>(`entry:${id}`);
  }

  add(entry: Entry): void {
    // In this order, a crash in between leaves only a gap, which `page` skips.
    this.store.set(orderKey(entry.position), entry.id);
    this.update(entry);
  }

  update(entry: Entry): void {
    this.store.set(`entry:${entry.id}`, entry);
  }

  quote(id: string | undefined): Entry['quote'] {
    const entry = id === undefined ? undefined : this.get(id);
    return entry && { id: entry.id, text: excerpt(entry.text || (entry.files[0]?.name ?? ''), 120) };
  }

  /** The newest entries before a position, oldest first. */
  page(before?: number): { entries: Entry[]; before?: number } {
    const rows = this.store.list<string>(ORDER, { last: PAGE_SIZE + 1, before: before ? orderKey(before) : undefined });
    const shown = rows.slice(-PAGE_SIZE).map(({ key, value }) => ({ position: positionOf(key), id: value }));
    const entries = shown.flatMap(({ position, id }) => {
      const entry = this.get(id);
      return entry?.position === position ? [entry] : [];
    });
    return { entries, before: rows.length > PAGE_SIZE ? shown[0]?.position : undefined };
  }
}
