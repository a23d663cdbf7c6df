import type { Locale } from './texts.ts';
import { DAY } from './timing.ts';

/** A "wall" time is what a zone's clocks show, counted in milliseconds as if the zone were UTC. */

const formats = new Map<string, Intl.DateTimeFormat>();

function formatFor(name: string, locale: string, options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat {
  const key = `${name} ${locale} ${options.timeZone}`;
  const format = formats.get(key) ?? new Intl.DateTimeFormat(locale, options);
  formats.set(key, format);
  return format;
}

export function offsetAt(moment: number, timeZone: string): number {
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

/** Such as "Sun 14 Mar, 09:00". The year shows unless it is this one. */
export function inWords(moment: number, timeZone: string, locale: Locale): string {
  const yearOf = (time: number) => new Date(wallOf(time, timeZone)).getUTCFullYear();
  const year = yearOf(moment) === yearOf(Date.now()) ? undefined : 'numeric';
  const fields = { weekday: 'short', day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' } as const;
  const options = { ...fields, year, timeZone, hourCycle: 'h23' } as const;
  return formatFor(`words ${year}`, locale === 'en' ? 'en-GB' : locale, options).format(moment);
}

/** As `2027-01-31 09:30`. */
export const localTime = (moment: number, zone: string): string =>
  new Date(wallOf(moment, zone)).toISOString().slice(0, 16).replace('T', ' ');
