import { useLayoutEffect, useState } from 'preact/hooks';
import type { State } from '../../../tools/board/model.ts';
import { useTool } from '../calling.ts';
import { Icon } from '../icons.tsx';
import { Badge, Loaded, When } from '../parts.tsx';
import type { Summary } from '../results.ts';
import { go, pathTo } from '../route.tsx';
import { t } from '../texts/index.ts';
import type { Held } from './moving.ts';

const PAGE = 30;

interface Shared {
  filter: { board: string; state: State; query?: string };
  held?: Held;
  /** The task that was last moved by key or tap, as it was then. */
  focus?: Summary;
  drag(task: Summary, down: PointerEvent): void;
  pickUp(task: Summary): void;
}

function Card({ task, held, focus, drag, pickUp }: Shared & { task: Summary }) {
  const { id, title, priority, labels = [], assignee, waitingOn, startAt } = task;
  useLayoutEffect(() => {
    if (focus?.id === id && task.revision === focus.revision + 1)
      document.getElementById(`grip-${id}-${task.state}`)?.focus({ preventScroll: true });
  }, []);
  return (
    <article class={`card ${held?.task.id === id ? 'held' : ''}`} onPointerDown={(event) => drag(task, event)}>
      <small>{id}</small>
      <button
        type="button"
        class="grip"
        id={`grip-${id}-${task.state}`}
        aria-label={t.board.move(id)}
        onClick={() => pickUp(task)}
      >
        <Icon name="grip" />
      </button>
      <button type="button" class="title" onClick={() => go(pathTo('board', id))}>
        {title}
      </button>
      <div class="tags">
        {priority !== 'normal' && <Badge state={priority}>{t.board.priorities[priority]}</Badge>}
        {labels.map((label) => (
          <Badge key={label}>{label}</Badge>
        ))}
        {assignee && <small>@{assignee}</small>}
        {waitingOn && <small>{t.board.waitsFor(waitingOn.join(', '))}</small>}
        {startAt && <When at={startAt} />}
      </div>
    </article>
  );
}

/** A page of cards and, on request, the pages after it. */
function Cards({ cursor, ...shared }: Shared & { cursor?: string }) {
  const [more, setMore] = useState(false);
  return (
    <Loaded from={useTool('board_list', { ...shared.filter, limit: PAGE, cursor })}>
      {({ tasks, nextCursor }) => (
        <>
          {tasks.map((task) => (
            <Card key={task.id} task={task} {...shared} />
          ))}
          {nextCursor && more && <Cards {...shared} cursor={nextCursor} />}
          {nextCursor && !more && (
            <button type="button" class="plain" onClick={() => setMore(true)}>
              {t.more}
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}

export function Column({ count, accepts, ...shared }: Shared & { count: number; accepts: boolean }) {
  const { state } = shared.filter;
  const { held } = shared;
  const role = !held ? '' : !accepts ? 'closed' : held.at?.over === state ? 'open over' : 'open';
  return (
    <section
      class={`column ${state} ${role} ${count ? '' : 'bare'}`}
      aria-label={t.board.states[state]}
      data-drop={accepts ? state : undefined}
    >
      <h2>
        {t.board.states[state]} <small>{count}</small>
      </h2>
      {count > 0 && <Cards {...shared} />}
    </section>
  );
}
