import { t } from './texts/index.ts';

const number = (value: number | null | undefined, options: Intl.NumberFormatOptions) =>
  value === null || value === undefined ? '–' : value.toLocaleString(t.tag, options);

export const count = (value?: number | null): string =>
  number(value, (value ?? 0) < 10_000 ? {} : { notation: 'compact', maximumFractionDigits: 1 });

/** A few cents keep four decimals, so that something spent never reads as nothing. */
export const dollars = (value?: number | null): string =>
  number(value, {
    style: 'currency',
    currency: 'USD',
    currencyDisplay: 'narrowSymbol',
    maximumFractionDigits: value && value < 0.1 ? 4 : 2,
  });

export const moment = (at: string | number): string =>
  new Date(at).toLocaleString(t.tag, { dateStyle: 'medium', timeStyle: 'medium' });

export const day = (date: string): string =>
  new Date(date).toLocaleDateString(t.tag, { month: 'short', day: 'numeric', timeZone: 'UTC' });

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

function inUnits(seconds: number) {
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? (['second', 1] as const);
  return { unit, amount: Math.round(seconds / size) };
}

export function fromNow(at: string | number): string {
  const { unit, amount } = inUnits((new Date(at).getTime() - Date.now()) / 1000);
  return new Intl.RelativeTimeFormat(t.tag, { numeric: 'auto' }).format(unit === 'second' ? 0 : amount, unit);
}

export function duration(seconds: number): string {
  const { unit, amount } = inUnits(seconds);
  return number(amount, { style: 'unit', unit });
}

/** The word for a value that the hub gave, or the value itself if there is none. */
export const wordFor = (words: Record<string, string>, value: string): string =>
  (Object.hasOwn(words, value) && words[value]) || value;
