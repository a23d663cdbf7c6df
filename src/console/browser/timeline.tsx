import { useState } from 'preact/hooks';
import { useTool } from './calling.ts';
import { Button } from './controls.tsx';
import { duration, wordFor } from './format.ts';
import { Badge, Empty, Loaded, toneOf, When } from './parts.tsx';
import type { Results } from './results.ts';
import { t } from './texts/index.ts';

type Logged = Results['event_list']['events'][number];

/** The facts of an event that are worth a glance. The rest show when it is opened. */
const GIST = ['words', 'task', 'job', 'title', 'tool', 'target', 'key', 'name', 'file', 'engine', 'problem', 'reason'];

function Entry({ event: { at, type, data, ...rest } }: { event: Logged }) {
  const outcome = String(data.outcome ?? data.verdict ?? (data.error ? 'failed' : ''));
  const gist = GIST.map((key) => data[key]).filter((value) => value && typeof value === 'string');
  if (typeof data.tookMs === 'number') gist.push(duration(Math.max(data.tookMs / 1000, 1)));
  const title = t.events[type] ?? t.events[type.split('.')[0] ?? ''] ?? type;
  return (
    <details class={`event ${toneOf(outcome)}`}>
      <summary>
        <b>{title}</b>
        {outcome && <Badge state={outcome}>{wordFor(t.outcomes, outcome)}</Badge>}
        <span class="gist">{gist.join(' · ')}</span>
        <When at={at} />
      </summary>
      <pre>{JSON.stringify({ type, at, ...rest, ...data }, null, 2)}</pre>
    </details>
  );
}

/** The newest events and, on request, the pages before them. */
export function Timeline(query: { conversation?: string; limit: number; before?: number }) {
  const [more, setMore] = useState(false);
  return (
    <Loaded from={useTool('event_list', query)}>
      {({ events, next }) => (
        <>
          {!events.length && <Empty says={t.overview.noEvents} />}
          {events.map((event) => (
            <Entry key={event.id} event={event} />
          ))}
          {next && more && <Timeline {...query} limit={100} before={next} />}
          {next && !more && (
            <Button kind="plain" run={() => setMore(true)}>
              {t.more}
            </Button>
          )}
        </>
      )}
    </Loaded>
  );
}
