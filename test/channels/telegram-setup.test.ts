import { describe, expect, it, onTestFinished } from 'vitest';
import { telegram as definition } from '../../src/channels/telegram/index.ts';
import { startTelegram } from '../support/telegram.ts';
import { failureOf } from './rig.ts';
import { startBoth } from './telegram-rig.ts';

async function standIn() {
  const telegram = await startTelegram();
  onTestFinished(telegram.close);
  const config = { settings: definition.settings.parse(telegram.settings), env: telegram.env };
  const said = [];
  const setup = (flags, env = {}) =>
    definition.setup.run(
      { flags, ask: async (flag) => flags[flag], say: (text) => said.push(text) },
      { ...config, env },
    );
  return { telegram, config, said, setup, token: telegram.env.TELEGRAM_BOT_TOKEN };
}

describe("Telegram's settings", () => {
  it('takes an id as a number or a string', () => {
    expect(definition.settings.parse({ owners: [700100200, '700100200'], groups: [-1001] })).toMatchObject({
      owners: ['700100200', '700100200'],
      groups: ['-1001'],
    });
  });

  it.each([
    [{ owners: ['@someone'] }, 'owners', /numeric Telegram id/],
    [{ groups: [1001] }, 'groups', /-100/],
    [{ apiRoot: 'localhost:8081' }, 'apiRoot', /URL/],
    [{ proxy: 'ftp://x' }, 'proxy', /socks5/],
  ])('refuses %j', (given, key, form) => {
    const [issue] = definition.settings.safeParse(given).error.issues;
    expect([issue.path[0], issue.message]).toEqual([key, expect.stringMatching(form)]);
  });
});

describe('setting Telegram up', () => {
  it('verifies a quoted token, and removes a webhook without losing messages', async () => {
    const { telegram, said, setup, token } = await standIn();
    telegram.world.webhook = 'https://example.org/hook';
    const id = telegram.say('waiting');
    expect(await setup({ token: ` "${token}"`, owner: '700100200', apiRoot: `${telegram.url}/` })).toEqual({
      secrets: { TELEGRAM_BOT_TOKEN: token },
      settings: { owners: ['700100200'], apiRoot: `${telegram.url}/` },
    });
    expect([telegram.world.webhook, telegram.acknowledged(id)]).toEqual(['', false]);
    expect(said.join()).toMatch(/webhook.*t\.me\/farhand_test_bot/);
  });

  it('adds an owner with the token that is there', async () => {
    const { telegram, setup } = await standIn();
    expect((await setup({ owner: '5' }, telegram.env)).settings).toEqual({ owners: ['5'] });
  });

  it.each([
    [{ token: 'nonsense' }, /not a bot token/],
    [{ token: '1:wrong-token-value' }, /does not accept/],
    [{ token: '1:a', owner: '@me' }, /^--owner must be a numeric/],
    [{ token: '1:a', apiRoot: 'here' }, /^--api-root must be a URL/],
  ])('refuses %j', async (flags, message) => {
    const { setup } = await standIn();
    expect(await failureOf(setup(flags))).toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(message),
    });
  });

  it('checks the token, the webhook and privacy mode without polling', async () => {
    const { telegram, config } = await standIn();
    expect(await definition.check(config)).toMatchObject([{ status: 'ok', detail: '@farhand_test_bot' }]);
    const wrong = { ...config, env: { TELEGRAM_BOT_TOKEN: '1:wrong' } };
    expect(await definition.check(wrong)).toMatchObject([
      { status: 'fail', fix: expect.stringContaining('BotFather') },
    ]);
    telegram.world.webhook = 'https://example.org/hook';
    telegram.world.me.can_read_all_group_messages = false;
    config.settings.groups.push('-1');
    expect((await definition.check(config)).map((check) => check.status)).toEqual(['fail', 'warn']);
    expect(telegram.callsOf('getUpdates')).toEqual([]);
  });
});

describe('Telegram groups', () => {
  it('advises about privacy mode only while it is on', async () => {
    const { rig, telegram } = await startBoth();
    expect(await rig.channel.groupAdvice('all')).toBeUndefined();
    telegram.world.me.can_read_all_group_messages = false;
    expect(await rig.channel.groupAdvice('mentions')).toMatch(/@mentions.*\/setprivacy/);
  });

  it('makes one topic per request, or says how to allow it', async () => {
    const { rig, telegram } = await startBoth();
    const request = {
      kind: 'topic',
      title: 'Release '.repeat(30),
      person: telegram.owner,
      from: telegram.topics[0],
      key: 'k',
    };
    const { place, link } = await rig.channel.createPlace(request);
    expect(await rig.channel.createPlace(request)).toEqual({ place, link });
    expect(link).toBe(`https://t.me/c/1000000002/${place.thread}`);
    await rig.deliver({ markdown: 'Here' }, { place });
    expect(telegram.shown(place)).toHaveLength(1);
    const error = await failureOf(rig.channel.createPlace({ ...request, from: telegram.group, key: 'other' }));
    expect(error).toMatchObject({ code: 'unsupported', message: expect.stringContaining('turn on Topics') });
  });
});
