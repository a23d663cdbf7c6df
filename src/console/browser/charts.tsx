import type { Figures, UsageReport } from '../../tools/usage/report.ts';
import { count, day, dollars } from './format.ts';
import { t } from './texts/index.ts';

export type Measure = 'cost' | 'tokens' | 'turns';

const DAY_MS = 86_400_000;

/** Null where the engines did not report it. */
function amountOf({ costUsd, inputTokens, outputTokens, turns }: Figures, measure: Measure): number | null {
  if (measure !== 'tokens') return measure === 'cost' ? costUsd : turns;
  return (inputTokens ?? outputTokens) === null ? null : (inputTokens ?? 0) + (outputTokens ?? 0);
}

export const formatOf = (measure: Measure) => (measure === 'cost' ? dollars : count);

export const shown = (figures: Figures, measure: Measure): string =>
  (figures.partial.some((each) => each === measure) ? '≥ ' : '') + formatOf(measure)(amountOf(figures, measure));

/** The next round figure whose half is round too. */
function ceiling(value: number, least: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, least)));
  return ([2, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit;
}

export function DayChart({ report, days, measure }: { report: UsageReport; days: number; measure: Measure }) {
  const rows = new Map(report.rows.map((row) => [row.name, row]));
  const bars = Array.from({ length: days }, (_, index) => {
    const date = new Date(Date.parse(report.since) + index * DAY_MS).toISOString().slice(0, 10);
    const row = rows.get(date);
    const label = `${day(date)}: ${row ? shown(row, measure) : formatOf(measure)(0)}`;
    return { date, label, amount: (row && amountOf(row, measure)) ?? 0 };
  });
  const top = ceiling(Math.max(...bars.map(({ amount }) => amount)), measure === 'cost' ? 0.01 : 1);
  return (
    <figure class="chart" aria-label={t.usage.measures[measure]}>
      <div class="scale" aria-hidden="true">
        {[top, top / 2, 0].map((mark) => (
          <span key={mark}>{formatOf(measure)(mark)}</span>
        ))}
      </div>
      <div class="bars">
        {bars.map(({ date, label, amount }) => (
          <div key={date} role="img" aria-label={label}>
            {amount > 0 && <i style={{ height: `${(100 * amount) / top}%` }} />}
          </div>
        ))}
      </div>
      <div class="dates" aria-hidden="true">
        {[0, days >> 1, days - 1].map((index) => (
          <span key={index}>{day(bars[index]?.date ?? report.since)}</span>
        ))}
      </div>
    </figure>
  );
}

export const Meter = ({ label, text, share }: { label: string; text: string; share: number }) => (
  <div class="meter">
    <span>{label}</span>
    <b>{text}</b>
    <div>
      <i style={{ width: `${100 * Math.min(share, 1)}%` }} />
    </div>
  </div>
);

const SHARES_SHOWN = 10;

export function Shares({ report: { rows, total }, measure }: { report: UsageReport; measure: Measure }) {
  const amount = (figures: Figures) => amountOf(figures, measure) ?? 0;
  return (
    <>
      {rows
        .toSorted((a, b) => amount(b) - amount(a))
        .slice(0, SHARES_SHOWN)
        .map((row) => (
          <Meter
            key={row.name}
            label={row.title ?? row.name}
            text={shown(row, measure)}
            share={amount(row) / (amount(total) || 1)}
          />
        ))}
    </>
  );
}
