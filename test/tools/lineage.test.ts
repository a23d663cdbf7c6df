import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { FARHAND, startHub } from '../support/hub.ts';

let hub, call;
const BOTS = ['default', 'second', 'third'];
const CHILD = { prompt: 'child', in: '1h', deliveryMode: 'agent' };
const settled = () =>
  until(() => BOTS.every((bot) => !hub.sql('SELECT 1 FROM turns WHERE ended_at IS NULL', [], bot)[0]));
const add = async (title, more = {}) => (await call('board_add', { title, ...more })).id;
const resultOf = async (script) => (await until(() => script.requests()[1])).toolResults.join();

beforeAll(async () => {
  const config = { approvals: 'unsafe', bus: { peers: '*', maxDepth: 1 } };
  hub = await startHub({ config, bots: { second: { config }, third: { config } } });
  ({ call } = await hub.mcp({ admin: true }));
});
afterAll(() => hub.close());

describe('a job cannot make a job', () => {
  const cli = (bot, tool, input) => ({
    shell: `FARHAND_HOME=${hub.home} ${process.execPath} ${FARHAND} call ${tool} '${JSON.stringify(input)}' --bot ${bot}`,
  });
  async function runJob(script) {
    const { id } = await call('cron_add', { prompt: script.text, cron: '0 9 1 1 *' });
    await call('cron_run', { id });
  }
  const run = async (prompt, more) => ({ tool: 'board_run', input: { id: await add(prompt, more) } });

  test.each<[string, any]>([
    ['a peer', (prompt) => ({ tool: 'bus_ask', input: { bot: 'second', prompt } })],
    ['a peer that the CLI asks', (prompt) => cli('default', 'bus_ask', { bot: 'second', prompt })],
    ['a board run', run],
    ['a peer’s board run', (prompt) => run(prompt, { assignee: 'second' })],
    [
      'a reviewer',
      async (prompt) => ({ tool: 'board_move', input: { id: await add(prompt, { review: 'second' }), move: 'done' } }),
    ],
  ])('through %s', async (_way, stepFor) => {
    const breeder = hub.model.script({ tool: 'cron_add', input: CHILD }, 'Tried.');
    const step = await stepFor(breeder.text);
    // A tool's result may repeat the breeder's marker, so the job's own script ends here.
    await runJob(hub.model.script(step, 'Over.'));
    expect(await resultOf(breeder)).toContain('one-time reminders');
    await settled();
  });

  test.each(['default', 'second'])('through the CLI, at the bot %s', async (bot) => {
    const job = hub.model.script(cli(bot, 'cron_add', CHILD), 'Over.');
    await runJob(job);
    expect(await resultOf(job)).toContain('one-time reminders');
    await settled();
  });

  test('nor can a dispatched task; a peer that a person asks can', async () => {
    const dispatched = hub.model.script({ tool: 'cron_add', input: CHILD }, 'Tried.');
    await add(dispatched.text, { state: 'ready', board: 'night' });
    await call('board_settings', { board: 'night', dispatch: { on: true } });
    expect(await resultOf(dispatched)).toContain('one-time reminders');
    const asked = hub.model.script({ tool: 'cron_add', input: CHILD }, 'Set.');
    await call('bus_ask', { bot: 'second', prompt: asked.text });
    expect(await resultOf(asked)).toContain('nextRun');
    await settled();
  });
});

test('a review counts the hops of the work that it reviews', async () => {
  const id = await add('Deep work', { review: 'third' });
  const work = hub.model.script({ tool: 'board_move', input: { id, move: 'done' } }, 'Handed in.');
  await hub.call('bus_ask', { bot: 'default', prompt: work.text }, 'second');
  const sql = "SELECT note FROM task_runs WHERE task = ? AND outcome = 'undecided'";
  expect((await until(() => hub.sql(sql, [id.slice(1)])[0])).note).toContain('limit of 1 hops');
});
