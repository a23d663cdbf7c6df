import { useState } from 'preact/hooks';
import type { State } from '../../../tools/board/model.ts';
import { Column } from '../board/column.tsx';
import { Dock } from '../board/dock.tsx';
import { makeMove, moveTo, useHeld } from '../board/moving.ts';
import { NewTask, TaskDialog } from '../board/task.tsx';
import { useTool } from '../calling.ts';
import { asOptions, Button, Search, Select } from '../controls.tsx';
import { Icon } from '../icons.tsx';
import { Empty, Heading, Loaded } from '../parts.tsx';
import type { Results, Summary } from '../results.ts';
import { t } from '../texts/index.ts';

type Overview = Results['board_list'];

function Kanban({ overview, query, archive }: { overview: Overview; query: string; archive: boolean }) {
  const { board, states, moves, counts } = overview;
  const drop = async (task: Summary, to?: State) => {
    const move = to && moveTo(moves, task.state, to);
    if (move) await makeMove(task, move);
  };
  const { held, setHeld, drag } = useHeld(drop);
  // The card is drawn anew in its next column, and the focus goes with it.
  const [focus, setFocus] = useState<Summary>();
  const targets = states.filter((state) => held && moveTo(moves, held.task.state, state));
  const put = (to?: State) => {
    if (!held) return;
    document.getElementById(`grip-${held.task.id}-${held.task.state}`)?.focus();
    setFocus(to && held.task);
    setHeld(undefined);
    void drop(held.task, to);
  };
  return (
    <div class="kanban">
      {states
        .filter((state) => archive || state !== 'archived')
        .map((state) => (
          <Column
            key={`${board} ${state}`}
            filter={{ board, state, query }}
            count={counts[state] ?? 0}
            accepts={targets.includes(state)}
            {...{ held, drag, focus }}
            pickUp={(task) => setHeld({ task })}
          />
        ))}
      {held && <Dock held={held} targets={targets} put={put} />}
      {held?.at && (
        <div class="card ghost" style={{ left: `${held.at.x}px`, top: `${held.at.y}px` }}>
          {held.task.title}
        </div>
      )}
    </div>
  );
}

export function Board({ open }: { open?: string }) {
  const [chosen, choose] = useState<string>();
  const [query, setQuery] = useState('');
  const [adding, setAdding] = useState(false);
  const [archive, setArchive] = useState(false);
  const reading = useTool('board_list', { board: chosen, overview: true, limit: 1 });
  const { board = '', boards = [], counts } = reading.value ?? {};
  return (
    <>
      <Heading title={t.pages.board}>
        {boards.length > 1 && <Select label={t.pages.board} value={board} options={asOptions(boards)} pick={choose} />}
        {!!counts?.archived && (
          <button type="button" aria-pressed={archive} onClick={() => setArchive(!archive)}>
            {t.board.states.archived} {counts.archived}
          </button>
        )}
        <Search value={query} change={setQuery} />
        <Button kind="primary" run={() => setAdding(true)}>
          <Icon name="plus" />
          {t.board.add}
        </Button>
      </Heading>
      <Loaded from={reading}>
        {(overview) =>
          Object.values(overview.counts).some(Boolean) ? (
            <Kanban {...{ overview, query, archive }} />
          ) : (
            <Empty icon="board" says={t.board.empty} />
          )
        }
      </Loaded>
      {adding && board && <NewTask board={board} close={() => setAdding(false)} />}
      {open && <TaskDialog key={open} id={open} />}
    </>
  );
}
