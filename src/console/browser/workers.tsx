import { act, useTool, useToolList } from './calling.ts';
import { Meter } from './charts.tsx';
import { Button } from './controls.tsx';
import { Badge, Loaded, Panel, Row } from './parts.tsx';
import type { Results } from './results.ts';
import { t } from './texts/index.ts';

function Worker({
  name,
  state,
  engines,
  running,
  queued,
  capacity,
  version,
}: Results['worker_list']['workers'][number]) {
  const { workers: words } = t;
  const undo = state === 'draining';
  const title = (
    <span class="tags">
      {name}
      <Badge state={state}>{words.states[state]}</Badge>
      {queued > 0 && <Badge state="waiting">{t.conversations.queued(queued)}</Badge>}
    </span>
  );
  const load = (
    <Meter label={[...engines, version].join(' · ')} text={`${running} / ${capacity}`} share={running / capacity} />
  );
  return (
    <Row title={title} detail={load}>
      {(undo || state === 'online') && (
        <Button run={() => act('worker_drain', { name, undo }, undo ? undefined : words.drained(name))}>
          {undo ? words.resume : words.drain}
        </Button>
      )}
    </Row>
  );
}

const Fleet = () => (
  <Panel title={t.workers.title}>
    <Loaded from={useTool('worker_list')}>
      {({ workers, problem }) => (
        <>
          {problem && <Row title={<span class="failed">{problem}</span>} />}
          {!problem && !workers.length && <Row title={t.workers.empty[0]} detail={t.workers.empty[1]} />}
          {workers.map((worker) => (
            <Worker key={worker.name} {...worker} />
          ))}
        </>
      )}
    </Loaded>
  </Panel>
);

/** A hub with no broker does not offer the tool. */
export const Workers = () => (useToolList().value?.tools.some(({ name }) => name === 'worker_list') ? <Fleet /> : null);
