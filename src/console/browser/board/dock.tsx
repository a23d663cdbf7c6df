import { useLayoutEffect, useRef } from 'preact/hooks';
import type { State } from '../../../tools/board/model.ts';
import { t } from '../texts/index.ts';
import type { Held } from './moving.ts';

const STEPS: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** Where a held task may go, always within reach: drop on a place, tap it, or choose it with the arrow keys. */
export function Dock({ held, targets, put }: { held: Held; targets: State[]; put(to?: State): void }) {
  const dock = useRef<HTMLDivElement>(null);
  const buttons = () => Array.from(dock.current?.querySelectorAll('button') ?? []);
  useLayoutEffect(() => {
    if (!held.at) buttons()[0]?.focus();
  }, [held.task.id]);
  const onKey = ({ key }: KeyboardEvent) => {
    const all = buttons();
    const step = STEPS[key];
    if (key === 'Escape') put();
    if (step) all.at((all.indexOf(document.activeElement as HTMLButtonElement) + step) % all.length)?.focus();
  };
  return (
    <div ref={dock} class="dock" role="toolbar" aria-label={t.board.moveTo(held.task.id)} onKeyDown={onKey}>
      <small>{t.board.moveTo(held.task.id)}</small>
      {targets.map((state) => (
        <button
          key={state}
          type="button"
          class={held.at?.over === state ? 'over' : undefined}
          data-drop={state}
          onClick={() => put(state)}
        >
          {t.board.states[state]}
        </button>
      ))}
      <button type="button" class="plain" onClick={() => put()}>
        {t.cancel}
      </button>
    </div>
  );
}
