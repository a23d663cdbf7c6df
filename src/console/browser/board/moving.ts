import { useState } from 'preact/hooks';
import type { MOVES, Move, State } from '../../../tools/board/model.ts';
import { act } from '../calling.ts';
import type { Summary } from '../results.ts';
import { t } from '../texts/index.ts';
import { toast } from '../toast.tsx';

/** Less than this is a click. */
const DRAG_PIXELS = 6;

/** The board says which moves are legal. Of two with one effect, the later is the more specific. */
export const moveTo = (moves: typeof MOVES, from: State, to: State): Move | undefined =>
  (Object.keys(moves) as Move[]).findLast(
    (name) => from !== to && moves[name].to === to && moves[name].from.includes(from),
  );

/** The revision makes the board refuse a task that has changed since it was shown. */
export async function makeMove({ id, revision }: Summary, move: Move): Promise<void> {
  const moved = await act<Summary>('board_move', { id, move, revision });
  if (moved) toast(t.board.moved(id, t.board.states[moved.state]));
}

export interface Held {
  task: Summary;
  /** Where the pointer is. Absent if the task was picked up by a key or a tap. */
  at?: { x: number; y: number; over?: State };
}

const targetAt = (x: number, y: number) =>
  document.elementFromPoint(x, y)?.closest<HTMLElement>('[data-drop]')?.dataset.drop as State | undefined;

const swallow = (click: Event) => {
  click.preventDefault();
  click.stopPropagation();
};

/** Pointer events serve mouse, pen and finger alike. A finger drags by the grip, so that the page still scrolls. */
export function useHeld(drop: (task: Summary, to: State) => void) {
  const [held, setHeld] = useState<Held>();

  function drag(task: Summary, down: PointerEvent) {
    if (down.button || (down.pointerType === 'touch' && !(down.target as Element).closest('.grip'))) return;
    const listening = new AbortController();
    const { signal } = listening;
    let at: Held['at'];
    const follow = ({ clientX: x, clientY: y }: PointerEvent) => {
      if (!at && Math.hypot(x - down.clientX, y - down.clientY) < DRAG_PIXELS) return;
      at = { x, y, over: targetAt(x, y) };
      setHeld({ task, at });
    };
    const end = ({ type }: Event) => {
      listening.abort();
      if (!at) return;
      // The click that ends a drag opens nothing.
      addEventListener('click', swallow, true);
      setTimeout(() => removeEventListener('click', swallow, true));
      setHeld(undefined);
      if (type === 'pointerup' && at.over) drop(task, at.over);
    };
    addEventListener('pointermove', follow, { signal });
    addEventListener('pointerup', end, { signal });
    addEventListener('pointercancel', end, { signal });
    addEventListener('keydown', (event) => event.key === 'Escape' && end(event), { signal });
  }

  return { held, setHeld, drag };
}
