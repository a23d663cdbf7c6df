import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { makeHub } from '../support/hub.ts';
import { startTelegram } from '../support/telegram.ts';

let hub, telegram, owner, user, stranger, group;
beforeAll(async () => {
  telegram = await startTelegram();
  hub = await makeHub();
  [owner, user, stranger] = [telegram.owner, telegram.user, telegram.stranger].map((from) =>
    chatOn(telegram, { from }),
  );
  group = chatOn(telegram, { place: telegram.group });
});
afterAll(async () => {
  await hub.close();
  telegram.close();
});

const succeeds = async (...args) => {
  const { code, stdout, stderr } = await hub.cli(args);
  expect(code, stderr).toBe(0);
  return stdout;
};

/** Says it, and returns once the hub has dealt with it, without anything new in that chat. */
async function ignored(chat, text, options?) {
  const before = chat.shown().length;
  const prompts = hub.model.requests.length;
  const id = chat.say(text, options);
  await until(() => telegram.acknowledged(id));
  await owner.ask('/queue', 'Nothing is queued');
  expect([
    chat.shown().length,
    hub.model.requests.length,
    hub.sql('SELECT 1 FROM turns WHERE ended_at IS NULL AND NOT answered'),
  ]).toEqual([before, prompts, []]);
}

test('setup with flags connects a running hub to Telegram', async () => {
  await hub.start();
  expect((await hub.cli(['setup', 'telegram'])).stderr).toContain('--token');
  expect(
    await succeeds('setup', 'telegram', '--token', `"${telegram.env.TELEGRAM_BOT_TOKEN}"`, '--api-root', telegram.url),
  ).toContain('pairs you');
  await telegram.connected();
  expect(statSync(join(hub.botFolder(), '.env')).mode & 0o777).toBe(0o600);
});

test('the first person paired is the owner, the next a user, and a code works once', async () => {
  const pair = async (chat) => {
    const [, code] = /access pair (\w+)/.exec((await chat.ask('hello', 'farhand access pair')).text);
    const said = await succeeds('access', 'pair', code.toLowerCase());
    await chat.sees('You are in');
    expect((await hub.cli(['access', 'pair', code])).stderr).toContain('No such code');
    return said;
  };
  expect(await pair(owner)).toContain('an owner');
  expect(await pair(user)).toContain('a user');
  expect(hub.model.requests).toEqual([]);
  await user.ask(hub.model.script('welcome').text, 'welcome');
});

test('a stranger is told a code once a minute, an old code fails, and under allowlist there is silence', async () => {
  const [, code] = /pair (\w+)/.exec((await stranger.ask('hi', 'access pair')).text);
  await ignored(stranger, 'hi again');
  hub.sql('UPDATE pairings SET expires_at = 1');
  expect((await hub.cli(['access', 'pair', code])).code).toBe(1);
  await succeeds('access', 'policy', 'allowlist');
  await ignored(stranger, 'and again');
});

test('a group is silent until an owner allows it, and then answers mentions', async () => {
  await ignored(group, 'hello', { from: telegram.user });
  await group.ask('hello', '/group allow');
  await group.ask('/group allow', 'answers mentions');
  await ignored(group, 'just chatting', { mention: false });
  await ignored(group, 'let me in', { from: telegram.stranger });
  await ignored(group, '/status@another_bot', { mention: false });
  const prompt = hub.model.script('at your service');
  const id = group.say(prompt.text, { from: telegram.user });
  expect((await group.sees('at your service')).replyTo).toBe(id);
  expect(prompt.requests()[0].input).toMatch(/^\[.+ writes\]$/m);
});

test('/group all, off, on and deny', async () => {
  await group.ask('/group all', 'answers every message');
  await group.ask(hub.model.script('overheard').text, 'overheard', { mention: false });
  await owner.ask('/group off', 'silent in all groups');
  await ignored(group, 'anyone?', { from: telegram.user });
  await group.ask('/group on', 'This group is allowed');
  await group.ask('/group deny', 'not allowed');
  await ignored(group, 'anyone?', { from: telegram.user });
});

test('each forum topic has its own history and settings', async () => {
  const [first, second] = telegram.topics.map((place) => chatOn(telegram, { place }));
  await first.ask('/group allow', 'This group is allowed');
  await first.ask('/yolo on', 'auto');
  await first.ask(hub.model.script('the first topic’s word').text, 'word');
  const prompt = hub.model.script('the second');
  await second.ask(prompt.text, 'the second');
  expect(prompt.requests()[0].text).not.toContain('first topic');
  await second.ask('/status', 'Approvals: ask');
});

test('revoking removes a person from the database and from config.json', async () => {
  hub.editConfig((config) => (config.telegram.users = [Number(telegram.user), 77]));
  await owner.sees('widened rights: telegram');
  await succeeds('access', 'revoke', telegram.user);
  expect(JSON.parse(readFileSync(join(hub.botFolder(), 'config.json'), 'utf8')).telegram.users).toEqual([77]);
  expect(await succeeds('access', 'list')).not.toContain(telegram.user);
  await ignored(user, 'still in?');
  expect((await hub.cli(['access', 'allow', '@someone'])).stderr).toMatch(/The id must be .*numeric/);
});

test('the settings commands offer what the engine lists, and the choice reaches the model', async () => {
  owner.say('/model');
  await owner.press('sonnet');
  await owner.sees('Model: sonnet');
  await owner.ask('/model banana', 'lists no model');
  await owner.ask('/effort LOW', 'Effort: low');
  const prompt = hub.model.script('tuned');
  await owner.ask(prompt.text, 'tuned');
  expect(prompt.requests()[0].body).toMatchObject({
    model: expect.stringContaining('sonnet'),
    output_config: { effort: 'low' },
  });
  await owner.ask('/engine nothing', 'There is no engine');
  await owner.ask('/engine Codex', 'Engine: codex');
  expect((await owner.ask('/status', 'Engine: codex')).text).toMatch(/Model: default.*Approvals: ask/s);
  await owner.ask('/help', '/stop');
});

test('an unknown command is not a prompt until the person says so', async () => {
  const prompt = hub.model.script('sent as text');
  await owner.ask(`/tmp ${prompt.text}`, 'There is no command /tmp');
  expect(prompt.asked()).toBe(0);
  await owner.press('Send as text');
  await owner.sees('sent as text');
});

test('an edit applies at once, and after a broken one the last good settings hold', async () => {
  hub.editConfig((config) => (config.locale = 'zh'));
  await owner.ask('/queue', '没有排队的消息');
  writeFileSync(join(hub.botFolder(), 'config.json'), '{"locale": "klingon"}');
  await owner.sees('"locale" must be one of');
  await owner.ask('/queue', '没有排队的消息');
  expect(hub.output).not.toContain(telegram.env.TELEGRAM_BOT_TOKEN);
});
