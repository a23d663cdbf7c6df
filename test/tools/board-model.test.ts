import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { FarhandError } from '../../src/core/errors.ts';
import { openOfflineBot } from '../../src/hub/offline.ts';
import { outsideCaller } from '../../src/tools/backend.ts';
import { MOVE_NAMES, MOVES, PRIORITIES, STATES } from '../../src/tools/board/model.ts';
import { verdictIn } from '../../src/tools/board/review.ts';
import { makeTempFolder, removeFolder } from '../support/folders.ts';

let home, bot;
let boards = 0;
const call = (tool, input): Promise<any> => bot.tools.call(outsideCaller(bot, { door: 'operator' }), tool, input);

beforeAll(async () => {
  home = makeTempFolder();
  bot = openOfflineBot(home, 'default');
  await call('board_settings', { limits: { global: 0 } });
});
afterAll(() => {
  bot.db.close();
  removeFolder(home);
});

test('no sequence of moves and edits leaves a board inconsistent, and a refusal changes nothing', async () => {
  const task = fc.nat(2);
  const step = fc.oneof(
    { weight: 4, arbitrary: fc.record({ task, move: fc.constantFrom(...MOVE_NAMES, 'start', 'done') }) },
    fc.record({ task, needs: fc.array(task, { maxLength: 2 }) }),
    fc.record({ task, parent: task }),
    fc.record({ task, review: fc.boolean() }),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 30 }), async (steps: any[]) => {
    const board = `b${boards++}`;
    const ids = [];
    for (const title of 'abc') ids.push((await call('board_add', { title, board })).id);
    for (const { task, move, needs, parent, review } of steps) {
      const id = ids[task];
      const before = await call('board_show', { id });
      const edit = needs
        ? { needs: needs.map((i) => ids[i]) }
        : review === undefined
          ? { parent: ids[parent] }
          : { review };
      const after = await (move ? call('board_move', { id, move }) : call('board_update', { id, ...edit })).catch(
        (error) => expect(error).toBeInstanceOf(FarhandError) && undefined,
      );
      if (!after) expect(await call('board_show', { id })).toEqual(before);
      else expect(after.revision).toBe(before.revision + 1);
      if (after && move) expect(MOVES[move].from).toContain(before.state);
      if (after?.state === 'done' && before.review && before.state !== 'done')
        expect(['approve', 'restore']).toContain(move);
      expect((await call('board_manage', { action: 'check' })).checks).toMatchObject([{ detail: 'consistent' }]);
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 25 });
});

test('pages of any size give every task once, in order', async () => {
  const task = fc.record({ state: fc.constantFrom(...STATES), priority: fc.constantFrom(...PRIORITIES) });
  const property = fc.asyncProperty(
    fc.array(task, { minLength: 1, maxLength: 40, size: 'max' }),
    fc.integer({ min: 1, max: 7 }),
    async (given, limit) => {
      const board = `b${boards++}`;
      const tasks = given.map((each, id) => ({ ...each, id, title: 't' }));
      await call('board_manage', { action: 'import', board, data: { tasks } });
      const paged = [];
      let cursor;
      do {
        const page = await call('board_list', { board, limit, cursor });
        paged.push(...page.tasks);
        cursor = page.nextCursor;
      } while (cursor);
      expect(paged).toHaveLength(given.filter(({ state }) => state !== 'archived').length);
      expect(paged).toEqual((await call('board_list', { board, limit: 200 })).tasks);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 25 });
});

test('list, show and claim neither scan nor sort the tasks', async () => {
  const tasks = Array.from({ length: 50 }, (_, id) => ({ id, title: 't', assignee: 'ann', needs: id % 2 ? [0] : [] }));
  const { ids } = await call('board_manage', { action: 'import', board: 'big', data: { tasks } });
  const { db } = bot;
  const plans = [];
  for (const method of ['get', 'all']) {
    const real = db[method].bind(db);
    db[method] = (sql, ...values) => {
      if (/task/.test(sql))
        plans.push(
          ...db.sqlite
            .prepare(`EXPLAIN QUERY PLAN ${sql}`)
            .all(...values)
            .map(({ detail }) => `${detail} <- ${sql}`),
        );
      return real(sql, ...values);
    };
  }
  try {
    const { nextCursor: cursor } = await call('board_list', { board: 'big', limit: 5 });
    await call('board_list', { board: 'big', cursor });
    await call('board_list', { board: 'big', assignee: 'ann', cursor });
    await call('board_show', { id: ids[0] });
    await call('board_claim', { board: 'big', assignee: 'ann' });
  } finally {
    delete db.get;
    delete db.all;
  }
  expect(plans.length).toBeGreaterThan(20);
  expect(plans.filter((plan) => /^SCAN task(?!_runs USING .*task_runs_open)|^USE TEMP B-TREE/.test(plan))).toEqual([]);
});

test.each([
  ['APPROVE', 'approve'],
  ['**Approved.** Fine', 'approve'],
  ['# Rejected\nNo tests', 'reject'],
  ['I cannot approve this', undefined],
  ['APPROVE or REJECT? Hard to say', undefined],
  ['Approvement pending', undefined],
])('the verdict in %j is %s', (answer, verdict) => expect(verdictIn(answer)).toBe(verdict));
