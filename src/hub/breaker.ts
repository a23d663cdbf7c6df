import { messageOf } from '../core/errors.ts';
import type { KeyValueStore, Logger } from '../core/ports.ts';
import type { Bot } from '../tools/bot.ts';
import { hubTexts } from './texts.ts';

const TRIPS_AT = 5;
/** A hub that has lived this long was not brought down by its recovery. */
const HEALTHY_AFTER_MS = 30_000;

/**
 * Counts the starts in a row that died before the hub showed that it works, by completing a turn,
 * taking a new message or staying up. A kill gives no warning, so a start that has turns to recover
 * is counted beforehand and forgiven afterwards.
 */
export class CrashBreaker {
  private readonly crashes: number;
  private readonly unsubscribes: (() => void)[] = [];
  private timer?: NodeJS.Timeout;
  private counted = false;
  private healthy = false;
  private recovering = true;

  constructor(
    private readonly store: KeyValueStore,
    private readonly log: Logger,
  ) {
    this.crashes = store.get<number>('crashes') ?? 0;
  }

  /** Call it before a bot's recovery. False if its queued turns are not to run. */
  admit(bot: Bot): boolean {
    if (!this.recovering || this.healthy) return true;
    if (bot.db.get('SELECT 1 FROM turns WHERE ended_at IS NULL')) this.count();
    this.unsubscribes.push(
      bot.events.subscribe(({ type, data }) => {
        const served = type === 'turn.ended' && data.outcome === 'done' && data.tookMs !== undefined;
        if (served || (type === 'turn.accepted' && data.origin === 'chat')) this.reset();
      }),
    );
    return this.crashes < TRIPS_AT;
  }

  /** Tells a bot's owner, once for each run of crashes. */
  announce(bot: Bot): void {
    const told = `told/${bot.name}`;
    if (this.store.get(told)) return;
    bot.log.error('Recovery was skipped after repeated crashes', { crashes: this.crashes });
    bot.db.transaction(() => {
      bot.events.record({ type: 'hub.breaker_tripped', data: { crashes: this.crashes } });
      bot.outbox.post(bot.home(), hubTexts[bot.locale].crashing(this.crashes));
    });
    this.write(() => this.store.set(told, true));
  }

  recovered(): void {
    this.recovering = false;
    if (!this.healthy) this.timer = setTimeout(() => this.reset(), HEALTHY_AFTER_MS).unref();
  }

  /** This start counts as a crash, unless `reset` follows or has come already. */
  count(): void {
    if (this.counted || this.healthy) return;
    this.counted = true;
    this.write(() => this.store.set('crashes', this.crashes + 1));
  }

  reset(): void {
    if (this.healthy) return;
    this.healthy = true;
    clearTimeout(this.timer);
    for (const unsubscribe of this.unsubscribes.splice(0)) unsubscribe();
    if (!this.counted && !this.crashes) return;
    this.write(() => {
      for (const { key } of this.store.list('')) this.store.delete(key);
    });
  }

  private write(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.log.warn('The count of crashes could not be stored', { error: messageOf(error) });
    }
  }
}
