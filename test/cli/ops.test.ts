import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { FARHAND, startHub } from '../support/hub.ts';
import { startTelegram } from '../support/telegram.ts';

let hub, telegram, chat;
const json = async (...words) => JSON.parse((await hub.cli([...words, '--json'])).stdout);
const states = async () => Object.fromEntries((await json('bot', 'list')).bots.map(({ name, state }) => [name, state]));

beforeAll(async () => {
  telegram = await startTelegram();
  hub = await startHub({ platforms: [telegram] });
  chat = chatOn(telegram);
});
afterAll(() => hub.close());

test('instructions and config apply at once, and a bad value changes nothing', async () => {
  await hub.cli(['instructions', 'set', '-'], { input: '\ufeffAnswer like a lighthouse keeper.\r\n' });
  expect((await hub.cli(['instructions', 'show'])).stdout).toBe('Answer like a lighthouse keeper.\n');
  await chat.ask(hub.model.script('aye').text, 'aye');
  expect(hub.model.requests.at(-1).text).toContain('lighthouse keeper');
  expect(await json('config', 'set', 'retention.days', '30')).toMatchObject({ value: 30 });
  expect(await hub.cli(['config', 'set', 'approvals', 'never'])).toMatchObject({ code: 1 });
  expect((await hub.cli(['config', 'get', 'approvals'])).stdout).toBe('ask\n');
});

test('status, session and timeline show a turn as it runs', async () => {
  const key = `telegram:${telegram.owner}`;
  const follower = spawn(process.execPath, [FARHAND, 'timeline', '-f', '--json', '--type', 'turn'], { env: hub.env });
  let followed = '';
  follower.stdout.on('data', (text) => {
    followed += text;
  });
  try {
    await until(() => followed.includes('turn.ended'));
    const slow = hub.model.script({ hang: true });
    chat.say(slow.text);
    await until(() => slow.asked());
    expect((await json('status')).bots[0]).toMatchObject({ turns: [{ conversation: key, phase: 'running' }] });
    expect((await json('session', 'list')).conversations[0]).toMatchObject({ key, running: 1 });
    expect((await json('session', 'inspect', key)).sessions).toHaveLength(1);
    expect(await json('session', 'reset', key)).toMatchObject({ stopped: 1 });
    expect((await json('session', 'inspect', key)).sessions).toEqual([]);
    await until(() => followed.includes('"stopped"') && followed.endsWith('\n'));
  } finally {
    follower.kill();
  }
  const types = followed
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).type);
  expect(types).toEqual(['turn.accepted', 'turn.ended', 'turn.accepted', 'turn.ended']);
  const { stdout } = await hub.cli(['audit', '--since', '1h']);
  expect([stdout.includes('config.set key="retention.days"'), stdout.includes('turn.ended')]).toEqual([true, false]);
});

test('an engine may not administer, and a hub started by hand is not restarted', async () => {
  for (const words of ['bot add x', 'bot remove default', 'config get', 'backup', 'restore x', 'import tarocub'])
    expect((await hub.cli(words.split(' '), { env: { FARHAND_ENGINE: '1' } })).code, words).toBe(1);
  expect((await json('service', 'restart')).error.message).toContain('started by hand');
  expect(await states()).toEqual({ default: 'running' });
});

test('bots are added, renamed, disabled and removed on a live hub', async () => {
  expect(await json('bot', 'add', 'writer')).toMatchObject({ state: 'running' });
  for (const name of ['Writer', '../up']) expect((await hub.cli(['bot', 'add', name])).code).toBe(1);
  await hub.call('board_add', { title: 'Kept' }, 'writer');
  await json('bot', 'rename', 'writer', 'editor');
  expect((await hub.call('board_show', { id: 'B1' }, 'editor')).title).toBe('Kept');
  for (const name of ['default', 'editor']) await json('bot', 'disable', name);
  expect(await states()).toEqual({ default: 'disabled', editor: 'disabled' });
  expect(await hub.cli(['status'])).toMatchObject({ code: 1, stdout: expect.stringContaining('no bot does') });
  expect(await json('bot', 'enable', 'default')).toMatchObject({ state: 'running' });
  const { keptIn } = await json('bot', 'remove', 'editor');
  expect([fs.existsSync(join(keptIn, 'state.db')), await states()]).toEqual([true, { default: 'running' }]);
  await chat.ask('/status', /claude/i);
});
