import { FarhandError, messageOf } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import { parseMoment, tidy } from '../../core/moments.ts';
import type { Locale } from '../../core/texts.ts';
import { isTimeZone } from '../../state/config.ts';
import { upcoming } from './calendar.ts';
import type { Schedule } from './jobs.ts';
import { texts } from './texts.ts';

export interface When {
  in?: string;
  at?: string;
  cron?: string;
  timezone: string;
}

const EXPRESSION = /^([^\s:]+( [^\s:]+){4}|@(hourly|daily|weekly|monthly|yearly))$/;

const invalid = (message: string) => new FarhandError('invalid_input', message);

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
  const cron = tidy(when.cron ?? '');
  if (!cron) return { cron: undefined, at: parseMoment(when, timezone, now, locale), timezone };
  checkExpression(cron, timezone, now, locale);
  return { cron, at: undefined, timezone };
}
