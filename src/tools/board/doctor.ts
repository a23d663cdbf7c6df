import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { excerpt } from '../../core/markdown-text.ts';
import type { Check } from '../../core/ports.ts';
import { HOUR } from '../../core/timing.ts';
import type { Bot } from '../bot.ts';
import { filesFolder, removeStored } from './attachments.ts';
import { tangled } from './graph.ts';
import { CLOCK, idOf, STATES, type Task } from './model.ts';
import { closeRun } from './moves.ts';
import { save, selectTasks, taskOf } from './store.ts';

/** What no write of the board's own can cause, but a hand edit, a partial restore or a crash beside a file can. */

interface Finding {
  what: string;
  subjects: string[];
  mend(): void;
}

const HAS_RUN = "id IN (SELECT task FROM task_runs WHERE ended_at IS NULL AND kind != 'review')";
const WAITS = `(start_at IS NOT NULL OR EXISTS (
  SELECT 1 FROM task_needs JOIN tasks AS other ON other.id = needs WHERE task = tasks.id AND other.done_at IS NULL))`;

function ofTasks(bot: Bot, what: string, tasks: Task[], mend: (task: Task) => void): Finding {
  const mendAll = () => {
    for (const task of tasks) {
      mend(task);
      save(bot, CLOCK, 'repair', task);
    }
  };
  return { what, subjects: tasks.map(({ id }) => idOf(id)), mend: mendAll };
}

const block = (task: Task) => {
  Object.assign(task, { state: 'blocked', doneAt: null });
  task.details.reason = 'Set aside by a repair. Check it, then unblock it.';
};

/** One task of each cycle, with the link that closes it. */
function closingLinks(rows: { from: number; to: number }[]): Map<number, number[]> {
  const links = new Map<number, number[]>(rows.map(({ from }) => [from, []]));
  for (const { from, to } of rows) links.get(from)?.push(to);
  const closing = new Map<number, number[]>();
  for (let stuck = new Set(tangled(links)); stuck.size; stuck = new Set(tangled(links))) {
    const next = (from: number) => links.get(from)?.find((to) => stuck.has(to)) as number;
    const passed = new Set<number>();
    let at = [...stuck][0] as number;
    while (!passed.add(at).has(next(at))) at = next(at);
    const to = next(at);
    closing.set(at, [...(closing.get(at) ?? []), to]);
    links.set(at, links.get(at)?.filter((other) => other !== to) ?? []);
  }
  return closing;
}

/** Lazily, since mending one thing changes what the next finds. */
function* findings(bot: Bot): Generator<Finding> {
  const { db } = bot;
  const where = (sql: string) => selectTasks(bot, sql);
  const among = (ids: Iterable<number>) => [...new Set(ids)].map((id) => taskOf(bot, id));

  for (const table of ['task_needs', 'task_comments', 'task_files', 'task_runs']) {
    const lost = `FROM ${table} WHERE task NOT IN (SELECT id FROM tasks)${table === 'task_needs' ? ' OR needs NOT IN (SELECT id FROM tasks)' : ''}`;
    const subjects = db.all<{ task: number }>(`SELECT DISTINCT task ${lost}`).map(({ task }) => idOf(task));
    yield { what: `rows of ${table} that name a missing task`, subjects, mend: () => db.run(`DELETE ${lost}`) };
  }
  const parents = closingLinks(db.all('SELECT id AS "from", parent AS "to" FROM tasks WHERE parent IS NOT NULL'));
  const orphans = [...where('parent NOT IN (SELECT id FROM tasks)'), ...among(parents.keys())];
  yield ofTasks(bot, 'a missing or circular parent', orphans, (task) => Object.assign(task, { parent: null }));
  const cycles = closingLinks(
    db.all('SELECT task AS "from", needs AS "to" FROM task_needs WHERE task IN (SELECT id FROM tasks)'),
  );
  yield ofTasks(bot, 'circular dependencies', among(cycles.keys()), ({ id }) => {
    for (const to of cycles.get(id) ?? []) db.run('DELETE FROM task_needs WHERE task = ? AND needs = ?', id, to);
  });
  yield ofTasks(bot, 'an unknown state', where(`state NOT IN ('${STATES.join("', '")}')`), block);
  yield ofTasks(bot, 'running with no run', where(`state = 'running' AND NOT ${HAS_RUN}`), block);
  yield ofTasks(bot, 'a run left open', where(`state != 'running' AND ${HAS_RUN}`), (task) =>
    closeRun(bot, task, 'repair'),
  );
  const misdated = where("state != 'archived' AND (state = 'done') = (done_at IS NULL)");
  yield ofTasks(bot, 'a wrong finishing time', misdated, (task) => {
    task.doneAt = task.state === 'done' ? task.updatedAt : null;
  });
  yield ofTasks(bot, 'ready while waiting', where(`state = 'ready' AND ${WAITS}`), (task) =>
    Object.assign(task, { state: 'todo' }),
  );

  const folder = filesFolder(bot);
  const rows = db.all<{ task: number; stored: string }>('SELECT task, stored FROM task_files JOIN tasks ON id = task');
  const gone = rows.filter(({ stored }) => !existsSync(join(folder, stored)));
  yield ofTasks(bot, 'attached files that are gone', among(gone.map(({ task }) => task)), ({ id }) => {
    for (const { task, stored } of gone) if (task === id) db.run('DELETE FROM task_files WHERE stored = ?', stored);
  });
  const owned = new Set(rows.map(({ stored }) => stored));
  // A young one may be an attachment that is about to be committed.
  const stray = (existsSync(folder) ? readdirSync(folder) : []).filter(
    (name) => !owned.has(name) && statSync(join(folder, name)).ctimeMs < Date.now() - HOUR,
  );
  const sweep = () => {
    for (const name of stray) removeStored(bot, name);
  };
  yield { what: 'files that no task owns', subjects: stray, mend: () => db.afterCommit(sweep) };

  const real = 'SELECT board, state, count(*) FROM tasks GROUP BY 1, 2';
  const kept = 'SELECT board, state, count FROM task_counts WHERE count';
  const wrong = db.all<{ board: string }>(
    `SELECT board FROM (${real} EXCEPT ${kept}) UNION SELECT board FROM (${kept} EXCEPT ${real})`,
  );
  const recount = () => db.sqlite.exec(`DELETE FROM task_counts; INSERT INTO task_counts ${real}`);
  yield { what: 'wrong counts', subjects: wrong.map(({ board }) => board), mend: recount };
}

export function checkBoard(bot: Bot, repair: boolean): Check[] {
  return bot.db.transaction(() => {
    const checks: Check[] = [];
    for (const { what, subjects, mend } of findings(bot)) {
      if (!subjects.length) continue;
      const detail = `${what}: ${excerpt(subjects.join(', '), 120)}`;
      if (repair) mend();
      checks.push(
        repair
          ? { name: 'board', status: 'ok', detail: `mended ${detail}` }
          : { name: 'board', status: 'fail', detail, fix: 'farhand doctor --repair' },
      );
    }
    return checks.length ? checks : [{ name: 'board', status: 'ok', detail: 'consistent' }];
  });
}
