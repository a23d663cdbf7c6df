import type { KeyValueStore } from '../../core/ports.ts';
import { DAY } from '../../core/timing.ts';

const PREFIX = 'note:';
/** As long as a card can be changed. */
const KEEP_MS = 14 * DAY;

/** Stored values that are needed only for a while. The first write of each day clears out old ones. */
export class Notes {
  #sweptAt = 0;

  constructor(private readonly store: KeyValueStore) {}

  get<Value>(key: string): Value | undefined {
    return this.store.get<{ value: Value }>(PREFIX + key)?.value;
  }

  set(key: string, value: unknown): void {
    const now = Date.now();
    this.store.set(PREFIX + key, { value, at: now });
    if (now - this.#sweptAt < DAY) return;
    this.#sweptAt = now;
    for (const note of this.store.list<{ at: number }>(PREFIX)) {
      if (now - note.value.at > KEEP_MS) this.store.delete(note.key);
    }
  }

  delete(key: string): void {
    this.store.delete(PREFIX + key);
  }
}
