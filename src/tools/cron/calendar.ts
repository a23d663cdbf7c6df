import { Cron } from 'croner';
import type { Locale } from '../../core/texts.ts';
import { DAY } from '../../core/timing.ts';
import type { Schedule } from './jobs.ts';

/** A "wall" time is what a zone's clocks show, counted in milliseconds as if the zone were UTC. */

const formats = new Map<string, Intl.DateTimeFormat>();

function formatFor(name: string, locale: string, options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat {
  const key = `${name} ${locale} ${options.timeZone}`;
  const format = formats.get(key) ?? new Intl.DateTimeFormat(locale, options);
  formats.set(key, format);
  return format;
}

function offsetAt(moment: number, timeZone: string): number {
  const shown = formatFor('offset', 'en', { timeZone, timeZoneName: 'longOffset' }).format(moment);
  const [, sign, hours = 0, minutes = 0] = /GMT(\D)(\d\d):(\d\d)/.exec(shown) ?? [];
  return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

export const wallOf = (moment: number, zone: string): number => moment + offsetAt(moment, zone);

/** A time that a clock change repeats means its first pass. One that it skips comes as much later as was skipped. */
export function momentOf(wall: number, zone: string): number {
  const before = wall - offsetAt(wall - DAY, zone);
  const after = wall - offsetAt(wall + DAY, zone);
  return wallOf(before, zone) !== wall && wallOf(after, zone) === wall ? after : before;
}

/** A schedule's due times after a moment, in order. Throws croner's complaint for a malformed expression. */
function* dueTimes({ cron, at = 0, timezone }: Schedule, after: number): Generator<number, undefined> {
  if (!cron) {
    if (at > after) yield at;
    return;
  }
  // Croner only matches wall times. Given the zone, it drops some of the runs that a clock change skips.
  const pattern = new Cron(cron, { utcOffset: 0, mode: '5-part' });
  const match = (wall: number) => pattern.nextRun(new Date(wall))?.getTime() ?? Number.POSITIVE_INFINITY;
  const next = /^(\S+ \* |@hourly)/.test(cron) ? nextByElapsedTime : nextByWallClock;
  for (let due = next(match, timezone, after); Number.isFinite(due); due = next(match, timezone, due)) yield due;
}

type Match = (afterWall: number) => number;

/** For a job with named hours: once on each day that it matches, whatever the clocks do. */
function nextByWallClock(match: Match, zone: string, after: number): number {
  for (let wall = match(wallOf(after, zone)); Number.isFinite(wall); wall = match(wall)) {
    const moment = momentOf(wall, zone);
    if (moment > after) return moment;
  }
  return Number.POSITIVE_INFINITY;
}

/** For a job of every hour: it keeps its pace, so a repeated hour has its runs twice and a skipped one has none. */
function nextByElapsedTime(match: Match, zone: string, after: number): number {
  const offsets = new Set([offsetAt(after, zone), offsetAt(after + DAY, zone)]);
  const candidates = [...offsets].flatMap((offset) => {
    // Under the coming offset, matches before the change are not real times.
    for (let wall = match(after + offset); wall - offset < after + DAY; wall = match(wall)) {
      if (offsetAt(wall - offset, zone) === offset) return [wall - offset];
    }
    return [];
  });
  return candidates.length ? Math.min(...candidates) : nextByWallClock(match, zone, after + DAY - 1);
}

export function upcoming(schedule: Schedule, after: number, count: number, until = Number.POSITIVE_INFINITY): number[] {
  const times: number[] = [];
  for (const due of dueTimes(schedule, after)) if (due > until || times.push(due) === count) break;
  return times;
}

/** Such as "Sun 14 Mar, 09:00". The year shows unless it is this one. */
export function inWords(moment: number, timeZone: string, locale: Locale): string {
  const yearOf = (time: number) => new Date(wallOf(time, timeZone)).getUTCFullYear();
  const year = yearOf(moment) === yearOf(Date.now()) ? undefined : 'numeric';
  const fields = { weekday: 'short', day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' } as const;
  const options = { ...fields, year, timeZone, hourCycle: 'h23' } as const;
  return formatFor(`words ${year}`, locale === 'en' ? 'en-GB' : locale, options).format(moment);
}
