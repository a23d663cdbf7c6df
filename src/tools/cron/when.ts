import parseDuration from 'parse-duration';
import { FarhandError, messageOf } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import type { Locale } from '../../core/texts.ts';
import { DAY, MINUTE } from '../../core/timing.ts';
import { isTimeZone } from '../../state/config.ts';
import { inWords, momentOf, upcoming, wallOf } from './calendar.ts';
import type { Schedule } from './jobs.ts';
import { texts } from './texts.ts';

export interface When {
  in?: string;
  at?: string;
  cron?: string;
  timezone: string;
}

const MAX_YEARS = 10;
const SPAN = /(\d+(?:\.\d+)?) ?(\p{L}+),? ?/gu;
const CHINESE_UNITS: [RegExp, string][] = [
  [/^半个?小时/, '30m'],
  [/[之以]?后$/, ''],
  [/秒钟?/, 's'],
  [/分钟?/, 'm'],
  [/个?小时/, 'h'],
  [/天/, 'd'],
  [/周|个?星期/, 'w'],
];
const MOMENT = /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(Z|([+-])([01]\d):?([0-5]\d)?)?$/i;
const EXPRESSION = /^([^\s:]+( [^\s:]+){4}|@(hourly|daily|weekly|monthly|yearly))$/;

const invalid = (message: string) => new FarhandError('invalid_input', message);

/** Full-width digits and colons come from Chinese keyboards. */
const tidy = (text: string) => text.normalize('NFKC').replace(/\s+/g, ' ').trim();

/** Every word must be understood, since the library skips those that it does not know. */
function durationOf(text: string): number {
  const plain = CHINESE_UNITS.reduce((words, [unit, short]) => words.replace(unit, short), text);
  if (plain.replace(SPAN, '')) return Number.NaN;
  return [...plain.matchAll(SPAN)].reduce((sum, [, n, unit]) => sum + (parseDuration(`${n}${unit}`) ?? Number.NaN), 0);
}

function momentFrom(text: string, zone: string, now: number, locale: Locale): number {
  const t = texts[locale];
  const iso = (wall: number) => new Date(wall).toISOString();
  const [, date, hour, minute, second = '00', offset, sign, hours = 0, minutes = 0] = MOMENT.exec(text) ?? [];
  const today = iso(wallOf(now, zone)).slice(0, 10);
  if (!hour || (offset && !date))
    throw invalid(t.badAt(excerpt(text), `${iso(wallOf(now + DAY, zone)).slice(0, 10)}T15:00`));
  const written = `${date ?? today}T${hour.padStart(2, '0')}:${minute}:${second}`;
  const wall = Date.parse(`${written}Z`);
  // The parser rolls 31 February over into March.
  if (Number.isNaN(wall) || !iso(wall).startsWith(written)) throw invalid(t.noSuchDate(text));
  if (offset) return wall - (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
  const moment = momentOf(wall, zone);
  return date || moment > now ? moment : momentOf(wall + DAY, zone);
}

function checkExpression(cron: string, timezone: string, now: number, locale: Locale): void {
  const t = texts[locale];
  if (!EXPRESSION.test(cron)) throw invalid(t.badCron(excerpt(cron)));
  let first: number | undefined;
  try {
    [first] = upcoming({ cron, timezone }, now, 1);
  } catch (error) {
    throw invalid(`${t.badCron(excerpt(cron))} (${excerpt(messageOf(error).replace(/^\w+: /, ''), 160)})`);
  }
  if (first === undefined) throw invalid(t.neverDue(cron));
}

/** Models write an empty string for what they mean to leave out. */
export const timesGiven = (when: Partial<When>): number =>
  [when.in, when.at, when.cron].filter((text) => text?.trim()).length;

export function checkZone(name: string, locale: Locale): string {
  if (!isTimeZone(name.trim())) throw invalid(texts[locale].badZone(excerpt(name)));
  return name.trim();
}

/** A schedule that has a due time after `now`, or an error that says what would work. */
export function parseWhen(when: When, now: number, locale: Locale): Schedule {
  const t = texts[locale];
  const timezone = checkZone(when.timezone, locale);
  if (timesGiven(when) !== 1) throw invalid(t.oneTime);
  const [span, moment, cron] = [when.in, when.at, when.cron].map((text) => tidy(text ?? ''));
  if (cron) {
    checkExpression(cron, timezone, now, locale);
    return { cron, at: undefined, timezone };
  }
  const at = moment ? momentFrom(moment, timezone, now, locale) : now + Math.round(durationOf(span ?? ''));
  if (span && !(at >= now + 1000)) throw invalid(t.badIn(excerpt(span)));
  if (at <= now) throw invalid(t.past(moment ?? '', inWords(now, timezone, locale), timezone));
  if (at > now + MAX_YEARS * 366 * DAY) throw invalid(t.tooFar(MAX_YEARS));
  return { cron: undefined, at, timezone };
}
