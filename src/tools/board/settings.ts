import type * as z from 'zod';
import type { ToolContext } from '../capability.ts';
import { actorOf, boardOf } from './callers.ts';
import type { settingsInput } from './inputs.ts';
import { dispatchOf, limitsOf, requireBoard, saveDispatch } from './store.ts';

const DISPATCH = { on: false, retries: 2, retrySeconds: 30, timeoutMinutes: 60, breaker: 5, worktree: false };

export function configure(
  context: ToolContext,
  { limits, dispatch, board: named }: z.output<ReturnType<typeof settingsInput>>,
) {
  const { bot, caller } = context;
  const board = boardOf(context, named);
  requireBoard(bot, board);
  if (limits || dispatch) {
    bot.db.transaction(() => {
      const by = actorOf(bot, caller);
      const old = dispatchOf(bot, board);
      if (limits) bot.store('board').set('limits', { ...limitsOf(bot), ...limits });
      if (dispatch) {
        const kept = old && !dispatch.on ? old : { by, failures: 0 };
        saveDispatch(bot, board, { ...DISPATCH, ...old, ...kept, ...dispatch });
      }
      bot.events.record({
        type: 'board.configured',
        conversation: by.conversation,
        by,
        data: { board, limits, dispatch },
      });
    });
  }
  const { by: _by, failures: _failures, ...shown } = { by: null, failures: 0, ...DISPATCH, ...dispatchOf(bot, board) };
  return { board, limits: limitsOf(bot), dispatch: shown };
}
