import type * as z from 'zod';
import { DAY, MINUTE } from '../../core/timing.ts';
import type { ToolResult } from '../../mcp/backend.ts';
import type { Bot } from '../bot.ts';
import type { ToolContext } from '../capability.ts';
import { detach, filesOf, sendFiles } from './attachments.ts';
import { actorOf, boardOf } from './callers.ts';
import { isAlive } from './dispatcher.ts';
import { checkBoard } from './doctor.ts';
import { settleDue } from './endings.ts';
import type { manageInput } from './inputs.ts';
import { type Actor, idOf, MAIN_BOARD, type Task } from './model.ts';
import { moveTask } from './moves.ts';
import {
  announce,
  countsOf,
  dependentsOf,
  ensureBoard,
  needsOf,
  refusal,
  requireBoard,
  save,
  selectRuns,
  selectTasks,
  taskOf,
} from './store.ts';
import { texts } from './texts.ts';
import { exportBoard, importBoard } from './transfer.ts';

export function statsOf(bot: Bot, board: string) {
  const { db } = bot;
  const tally = (sql: string) =>
    Object.fromEntries(db.all<{ name: string; count: number }>(sql, board).map(({ name, count }) => [name, count]));
  const week = db.get<{ count: number; took: number | null }>(
    'SELECT count(*) AS count, avg(done_at - created_at) AS took FROM tasks WHERE board = ? AND done_at > ?',
    board,
    Date.now() - 7 * DAY,
  );
  return {
    board,
    counts: countsOf(bot, board),
    doneThisWeek: week?.count ?? 0,
    averageMinutes: Math.round((week?.took ?? 0) / MINUTE),
    openByAssignee:
      tally(`SELECT assignee AS name, count(*) AS count FROM tasks WHERE board = ? AND assignee IS NOT NULL
      AND state NOT IN ('done', 'archived') GROUP BY 1 ORDER BY 2 DESC LIMIT 20`),
    runs: tally(`SELECT coalesce(outcome, 'running') AS name, count(*) AS count
      FROM task_runs JOIN tasks ON tasks.id = task WHERE board = ? GROUP BY 1`),
  };
}

/** A turn or a peer that the hub is still waiting for is alive, however quiet. */
function recover(bot: Bot, actor: Actor, minutes: number): string[] {
  const silent = selectRuns(
    bot,
    "ended_at IS NULL AND kind != 'review' AND beat_at <= ?",
    Date.now() - minutes * MINUTE,
  );
  return silent
    .filter((run) => !isAlive(bot, run))
    .map((run) => {
      moveTask(bot, actor, taskOf(bot, run.task), 'fail', texts[bot.locale].silent(minutes));
      return idOf(run.task);
    });
}

function remove(bot: Bot, actor: Actor, task: Task): string {
  const id = idOf(task.id);
  if (task.state !== 'archived') throw refusal(bot, 'conflict', (t) => t.archiveFirst(id));
  const dependents = dependentsOf(bot, task);
  const waiting = !task.doneAt && dependents.find(({ state }) => state !== 'archived');
  if (waiting) throw refusal(bot, 'conflict', (t) => t.stillNeeded(id, idOf(waiting.id)));
  const linked = new Set([...dependents, ...selectTasks(bot, 'parent = ?', task.id)].map((other) => other.id));
  for (const { name } of filesOf(bot, task)) detach(bot, task, name);
  bot.db.run('DELETE FROM tasks WHERE id = ?', task.id);
  announce(bot, actor, 'delete', task);
  for (const other of linked) save(bot, actor, 'update', taskOf(bot, other));
  return id;
}

/** The results of the tasks that it needs are part of its prompt, so they are vouched for too. */
function trust(bot: Bot, actor: Actor, task: Task): string[] {
  const touched = [task, ...needsOf(bot, task)].filter(({ details }) => details.touchedBy);
  for (const each of touched)
    save(bot, actor, 'trust', { ...each, details: { ...each.details, touchedBy: undefined } });
  return touched.map(({ id }) => idOf(id));
}

function drop(bot: Bot, board: string): void {
  if (board === MAIN_BOARD || bot.db.get('SELECT 1 FROM tasks WHERE board = ?', board))
    throw refusal(bot, 'conflict', (t) => t.cannotDrop);
  bot.db.run('DELETE FROM boards WHERE name = ?', board);
  const store = bot.store('board');
  for (const { key, value } of store.list('use:')) if (value === board) store.delete(key);
}

export async function manage(
  context: ToolContext,
  input: z.output<ReturnType<typeof manageInput>>,
): Promise<ToolResult> {
  const { bot, caller } = context;
  const { action } = input;
  const actor = actorOf(bot, caller);
  const board = boardOf(context, input.board);
  const task = () => taskOf(bot, input.id ?? '', input.revision);
  if (action !== 'use' && action !== 'import') requireBoard(bot, board);
  if (action === 'check' || action === 'repair') return { checks: checkBoard(bot, action === 'repair') };
  settleDue(bot);
  if (action === 'stats') return statsOf(bot, board);
  if (action === 'export') return exportBoard(bot, board);
  if (action === 'import') return importBoard(context, board, input);
  if (action === 'files') return { queued: await sendFiles(context, task()) };
  return bot.db.transaction(() => {
    if (action === 'recover') return { recovered: recover(bot, actor, input.minutes) };
    if (action === 'delete') return { deleted: remove(bot, actor, task()) };
    if (action === 'trust') return { trusted: trust(bot, actor, task()) };
    if (action === 'drop') drop(bot, board);
    else {
      ensureBoard(bot, board);
      bot.store('board').set(`use:${actor.conversation}`, board);
    }
    bot.events.record({ type: `board.${action}`, conversation: actor.conversation, by: actor, data: { board } });
    return { board };
  });
}
