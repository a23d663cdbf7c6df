import { useState } from 'preact/hooks';
import { act, useTool } from '../calling.ts';
import { Button, Field, Form } from '../controls.tsx';
import { wordFor } from '../format.ts';
import { Badge, Dialog, Loaded, Row, When } from '../parts.tsx';
import type { Detail } from '../results.ts';
import { go, pathTo } from '../route.tsx';
import { t } from '../texts/index.ts';
import { makeMove } from './moving.ts';

const TaskFields = ({ task }: { task?: Detail }) => (
  <>
    <Field label={t.board.title} name="title" initial={task?.title} required first />
    <Field label={t.board.description} name="description" initial={task?.description} rows={4} />
    <div class="pair">
      <Field
        label={t.board.priority}
        name="priority"
        initial={task?.priority ?? 'normal'}
        options={t.board.priorities}
      />
      <Field label={t.board.assignee} name="assignee" initial={task?.assignee} />
    </div>
  </>
);

export const NewTask = ({ board, close }: { board: string; close(): void }) => (
  <Dialog title={t.board.add} onClose={close}>
    <Form label={t.add} submit={async (values) => (await act('board_add', { ...values, board })) && close()}>
      <TaskFields />
    </Form>
  </Dialog>
);

function Notes({ task }: { task: Detail }) {
  const { id, checklist, acceptance, runs, comments } = task;
  return (
    <>
      {acceptance.length > 0 && <h3>{t.board.acceptance}</h3>}
      {acceptance.map((line) => (
        <p key={line}>• {line}</p>
      ))}
      {checklist.length > 0 && <h3>{t.board.checklist}</h3>}
      {checklist.map(({ text, done }, index) => (
        <label key={text} class="check">
          <input
            type="checkbox"
            checked={done}
            onChange={() => act('board_update', { id, [done ? 'uncheck' : 'check']: index + 1 })}
          />
          {text}
        </label>
      ))}
      {runs.length > 0 && <h3>{t.board.runs}</h3>}
      {runs.map(({ run, assignee, kind, note, outcome, startedAt }) => (
        <Row key={run} title={assignee ?? kind} detail={note}>
          <Badge state={outcome}>{wordFor(t.outcomes, outcome)}</Badge>
          {startedAt && <When at={startedAt} />}
        </Row>
      ))}
      <h3>{t.board.comments}</h3>
      <Form kind="inline" label={t.add} submit={(values) => act('board_update', { id, ...values })}>
        <Field label={t.board.comment} name="comment" required />
      </Form>
      {comments.map(({ at, author, text }) => (
        <Row key={at} title={text} detail={author}>
          {at && <When at={at} />}
        </Row>
      ))}
    </>
  );
}

function TaskView({ task }: { task: Detail }) {
  const [editing, setEditing] = useState<Detail>();
  const { id, state, moves } = task;
  if (editing) {
    // Only what was edited is sent, so that somebody else's change to another field stays.
    const save = async (values: Record<string, string>) => {
      const edits = (['title', 'description', 'priority', 'assignee'] as const)
        .map((key) => [key, values[key] ?? ''] as const)
        .filter(([key, value]) => value !== (editing[key] ?? ''));
      if (!edits.length || (await act('board_update', { id, ...Object.fromEntries(edits) }, t.saved)))
        setEditing(undefined);
    };
    return (
      <Form label={t.save} submit={save}>
        <TaskFields task={editing} />
      </Form>
    );
  }
  return (
    <div class="stack">
      <p class="lead">{task.title}</p>
      <div class="tags">
        <Badge state={state}>{t.board.states[state]}</Badge>
        <Badge state={task.priority}>{t.board.priorities[task.priority]}</Badge>
        {task.assignee && <small>@{task.assignee}</small>}
        {task.waitingOn && <small>{t.board.waitsFor(task.waitingOn.join(', '))}</small>}
      </div>
      {task.description && <p class="prose">{task.description}</p>}
      {(task.reason ?? task.result) && <p class="prose well">{task.reason ?? task.result}</p>}
      <div class="actions">
        {moves.includes('start') && (
          <Button kind="primary" run={() => act('board_run', { id, wait: false }, t.started)}>
            {t.board.run}
          </Button>
        )}
        <Button run={() => setEditing(task)}>{t.edit}</Button>
        {(['approve', 'reject', 'unblock', 'done', 'reopen', 'archive', 'restore'] as const)
          .filter((move) => moves.includes(move))
          .map((move) => (
            <Button key={move} run={() => makeMove(task, move)}>
              {t.board.moves[move]}
            </Button>
          ))}
      </div>
      <Notes task={task} />
    </div>
  );
}

export const TaskDialog = ({ id }: { id: string }) => (
  <Dialog title={id} onClose={() => go(pathTo('board'))}>
    <Loaded from={useTool('board_show', { id })}>{(task) => <TaskView task={task} />}</Loaded>
  </Dialog>
);
