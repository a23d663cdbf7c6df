import { useState } from 'preact/hooks';
import { act, useTool } from '../calling.ts';
import { DayChart, formatOf, type Measure, Meter, Shares, shown } from '../charts.tsx';
import { Button, Field, Form, Segments } from '../controls.tsx';
import { count } from '../format.ts';
import { Empty, Figures, Heading, Loaded, Panel, Row } from '../parts.tsx';
import { t } from '../texts/index.ts';

const Breakdown = ({ by, days, measure }: { by: 'engine' | 'conversation'; days: number; measure: Measure }) => (
  <Panel title={t.usage.by[by]}>
    <Loaded from={useTool('usage_report', { by, days })}>{(report) => <Shares {...{ report, measure }} />}</Loaded>
  </Panel>
);

function Budgets() {
  const { usage: words } = t;
  const set = ({ cap = '', ...rest }: Record<string, string>) =>
    act('budget_set', { ...rest, cap: Number.isFinite(Number(cap)) ? Number(cap) : cap }, t.saved);
  return (
    <Panel title={words.budgets}>
      <Loaded from={useTool('budget_show')}>
        {({ budgets }) =>
          budgets.length ? (
            budgets.map(({ measure, period, spent, cap }) => {
              const label = `${words.measures[measure]} · ${words.periods[period]}`;
              const text = [spent, cap].map(formatOf(measure)).join(' / ');
              return (
                <Row key={measure} title={<Meter label={label} text={text} share={spent / cap} />}>
                  <Button kind="danger" confirm={t.confirmRemove(label)} run={() => act('budget_clear', { measure })}>
                    {t.remove}
                  </Button>
                </Row>
              );
            })
          ) : (
            <Row title={words.noBudget[0]} detail={words.noBudget[1]} />
          )
        }
      </Loaded>
      <Form kind="inline" label={words.setCap} submit={set}>
        <Field label={words.measure} name="measure" options={words.measures} />
        <Field label={words.cap} name="cap" hint="50" required />
        <Field label={words.period} name="period" options={words.periods} />
      </Form>
    </Panel>
  );
}

export function Usage() {
  const [range, setRange] = useState('30');
  const [measure, setMeasure] = useState<Measure>('cost');
  const { usage: words } = t;
  const days = Number(range);
  const ranges = Object.fromEntries([7, 30, 90].map((each) => [each, words.days(each)]));
  const measures = <Segments label={words.measure} value={measure} options={words.measures} pick={setMeasure} />;
  return (
    <>
      <Heading title={t.pages.usage}>
        <Segments label={words.period} value={range} options={ranges} pick={setRange} />
      </Heading>
      <Loaded from={useTool('usage_report', { days })}>
        {(report) =>
          report.rows.length ? (
            <>
              <Figures
                figures={[
                  [words.measures.cost, shown(report.total, 'cost')],
                  [words.measures.turns, shown(report.total, 'turns')],
                  [words.measures.tokens, shown(report.total, 'tokens')],
                  [words.cached, count(report.total.cachedTokens)],
                ]}
              />
              <Panel title={words.by.day} aside={measures}>
                <DayChart {...{ report, days, measure }} />
                {report.total.partial.length > 0 && <p class="note">{words.partial}</p>}
              </Panel>
              <div class="halves">
                <Breakdown by="engine" {...{ days, measure }} />
                <Breakdown by="conversation" {...{ days, measure }} />
              </div>
            </>
          ) : (
            <Empty icon="usage" says={words.empty} />
          )
        }
      </Loaded>
      <Budgets />
    </>
  );
}
