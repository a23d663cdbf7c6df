import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { deferred } from '../../src/core/timing.ts';
import { PNG } from '../channels/rig.ts';
import { ACP_FORMATS, acpLaunch } from '../support/acp.ts';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { makeHub } from '../support/hub.ts';
import { startModel } from '../support/model.ts';
import { startTelegram } from '../support/telegram.ts';

describe('control and hand-over with ACP agents that can neither steer nor fork', () => {
  let hub, telegram, chat, model;
  const settled = () => until(() => !hub.sql('SELECT 1 FROM turns WHERE ended_at IS NULL').length);
  const configure = (values) => hub.editConfig((config) => Object.assign(config, values));
  async function tell(words, options?, where = chat) {
    const prompt = model.script('Noted.');
    await where.ask(`${words} ${prompt.text}`, 'Noted.', options);
    await settled();
    return prompt.requests()[0];
  }
  async function holdTurn(words, where = chat) {
    const gate = deferred();
    const prompt = model.script({ text: 'Main work done.', after: gate.promise });
    where.say(`${words} ${prompt.text}`);
    await until(() => prompt.asked());
    return gate.resolve;
  }

  beforeAll(async () => {
    [model, telegram] = [await startModel(...ACP_FORMATS), await startTelegram()];
    const access = { users: [telegram.user], groups: [telegram.group.chat] };
    hub = await makeHub({ model, platforms: [telegram], config: { engine: 'mine', telegram: access } });
    hub.editConfig(({ engines }) => {
      for (const name of ['mine', 'deepseek']) engines[name] = acpLaunch(name, model, hub.folder);
    });
    await hub.start();
    chat = chatOn(telegram);
  });
  beforeEach(async () => {
    await chat.ask('/new', 'new session');
    await chat.ask('/engine mine', 'mine');
  });
  afterAll(() => hub.close());

  test('/steer goes next in the queue, and says so', async () => {
    const release = await holdTurn('Build it.');
    chat.say(model.script('Queued answer.').text);
    await chat.ask(`/steer ${model.script('Steered answer.').text}`, 'takes no words during a turn');
    release();
    await chat.sees('Queued answer.');
    expect(JSON.stringify(chat.shown())).toMatch(/Main work done.*Steered answer.*Queued answer/);
  });

  test('/btw is told the conversation and the running turn, and leaves the session untouched', async () => {
    await tell('The lamp is brass.');
    const release = await holdTurn('Polish the bell.');
    const aside = model.script('An aside.');
    await chat.ask(`/btw what of the anchor? ${aside.text}`, 'An aside.');
    expect(aside.requests()[0].input).toMatch(/brass.*Polish the bell.*still running.*anchor/s);
    release();
    await chat.sees('Main work done.');
    expect((await tell('And now?')).text).not.toContain('anchor');
  });

  test('what it cannot do is refused in one sentence', async () => {
    for (const command of ['goal x', 'compact', 'fast on', 'ultrareview'])
      await chat.ask(`/${command}`, /^⚠️ mine cannot [^.]+\.$/);
  });

  test('a picture goes as content or as a file, and a switch brings the digest', async () => {
    const file = { kind: 'image', name: 'dot.png', bytes: PNG };
    expect((await tell('The code is 4417.', { file })).images).toHaveLength(1);
    await chat.ask('/engine deepseek', 'deepseek');
    const request = await tell('And this one?', { file });
    expect(request.images).toEqual([]);
    expect(request.input).toMatch(/4417.*End of the record.*Attached image: \S+\.png/s);
  });

  test('a turn that was cut off stays out of the digest while it may have been a shell’s', async () => {
    await tell('hunter2');
    await tell('The gate is green.');
    hub.sql("UPDATE turns SET state = 'interrupted', engine = NULL WHERE request LIKE '%hunter2%'");
    hub.editConfig(({ engines }) => Object.assign(engines, { terminal: { enabled: true } }));
    await chat.ask('/engine deepseek', 'deepseek');
    const { input } = await tell('Which gate?');
    expect([input.includes('green'), input.includes('hunter2')]).toEqual([true, false]);
  });

  test('a user’s turn is not handed to an engine that acts without asking', async () => {
    configure({ engine: 'claude', fallback: ['mine'] });
    const prompt = model.script({ error: 'limit' });
    await chatOn(telegram, { from: telegram.user }).ask(prompt.text, 'usage limit');
    await settled();
    expect(hub.sql("SELECT 1 FROM events WHERE type = 'turn.handed_over'")).toEqual([]);
    configure({ engine: 'mine', fallback: [] });
  });

  test('a user’s words reach such an engine by no door, until an owner opens it', async () => {
    const [owner, user] = [telegram.owner, telegram.user].map((from) =>
      chatOn(telegram, { from, place: telegram.group }),
    );
    const refused = model.script('Never.');
    await user.ask(refused.text, 'only an owner’s turns');
    const release = await holdTurn('Owner’s work.', owner);
    for (const command of ['/steer', '/btw']) await user.ask(`${command} ${refused.text}`, 'only an owner’s turns');
    release();
    await settled();
    expect(model.requests.filter(({ text }) => text.includes(refused.text))).toEqual([]);

    configure({ openToUsers: ['mine'] });
    await tell('May I?', undefined, user);
    await chat.sees('widened rights: openToUsers');
  });
});
