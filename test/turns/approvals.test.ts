import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { startHub } from '../support/hub.ts';
import { startTelegram } from '../support/telegram.ts';

let hub, telegram, chat, user, group;
beforeAll(async () => {
  telegram = await startTelegram();
  const config = { telegram: { users: [telegram.user], groups: [telegram.group.chat] } };
  hub = await startHub({ platforms: [telegram], config, hub: { maxTurns: 1 } });
  chat = chatOn(telegram);
  user = chatOn(telegram, { from: telegram.user });
  group = chatOn(telegram, { place: telegram.group });
});
afterAll(() => hub.close());

const inWorkspace = (name) => join(hub.workspace, name);
const write = (path, content = 'x') => ({ write: { path, content } });
let serial = 0;

/** Runs one step. Resolves with what the model was told of it, after pressing `label` if an approval is expected. */
async function run(step, label?, where = chat) {
  const done = `finished ${++serial}.`;
  const prompt = hub.model.script(step, done);
  if (where !== chat) await chat.ask('/ui', 'Activity');
  where.say(prompt.text);
  const card = label && (await (where === group ? group : chat).press(label));
  await where.sees(done);
  return { card, told: prompt.requests().at(-1).toolResults.join() };
}

describe('an owner’s turn', () => {
  test('a denied command does not run, and the card showed all of it', async () => {
    const command = 'touch denied.txt # <b>&amp; `x` \u202e';
    const { card, told } = await run({ shell: command }, 'Deny');
    expect(card.code).toEqual([command.replace('\u202e', '\\u{202e}')]);
    expect(card.buttons).toEqual(['Allow once', 'Deny', 'Allow in this chat']);
    expect([told, existsSync(inWorkspace('denied.txt'))]).toEqual([expect.stringContaining('denied'), false]);
  });

  test('a grant covers that command in that chat, and no other', async () => {
    await run({ shell: 'touch granted.txt' }, 'Allow in this chat');
    await run({ shell: 'touch granted.txt' });
    await run({ shell: 'touch granted.txt other.txt' }, 'Deny');
    await run({ shell: 'touch granted.txt' }, 'Deny', group);
  });

  test('a diff too long for a phone comes whole as a file', async () => {
    const content = Array.from({ length: 2000 }, (_, i) => `row ${i}`).join('\n');
    await run(write(inWorkspace('long.txt'), content), 'Allow');
    expect((await chat.seesFile('change.diff')).file.bytes.toString()).toContain('row 1999');
  });

  test('a turn that waits holds up no other, and /allow stands in for the button', async () => {
    chat.say(hub.model.script({ shell: 'touch typed.txt' }, 'typed through').text);
    await chat.seesButton('Allow');
    await user.ask(hub.model.script('not held up').text, 'not held up');
    await user.ask('/allow', 'Only an owner');
    await chat.ask('/allow', 'typed through');
  });

  test('/stop withdraws the card', async () => {
    chat.say(hub.model.script({ shell: 'touch stopped.txt' }).text);
    const { id } = await chat.seesButton('Allow');
    await chat.ask('/stop', 'Stopped');
    await until(() =>
      chat.shown().some((card) => card.id === id && !card.buttons.length && card.text.includes('No longer needed')),
    );
  });

  test('auto frees edits inside the workspace, but not commands, links out of it or tool config', async () => {
    mkdirSync(join(hub.folder, 'elsewhere'));
    symlinkSync(join(hub.folder, 'elsewhere'), inWorkspace('way-out'));
    await chat.ask('/yolo on', 'auto');
    await run(write(inWorkspace('free.txt')));
    expect(existsSync(inWorkspace('free.txt'))).toBe(true);
    await run({ shell: 'ls' }, 'Deny');
    await run(write(inWorkspace('way-out/x.txt')), 'Deny');
    const { card } = await run(write(inWorkspace('.git/hooks/pre-commit')), 'Deny');
    expect(card.buttons).toEqual(['Allow once', 'Deny']);
  });

  test('sending asks for a credential or a file outside, and never sends farhand’s own', async () => {
    writeFileSync(inWorkspace('.env'), 'A=1');
    writeFileSync(join(hub.folder, 'elsewhere/report.txt'), 'outside');
    const send = (path) => ({ tool: 'send_file', input: { path } });
    await run(send('.env'), 'Deny');
    await run(send('way-out/report.txt'), 'Allow');
    expect((await run(send('../.env'))).told).toContain('never handed out');
    expect((await run(send('missing.txt'))).told).toContain('There is no file missing.txt');
    expect(chat.shown().flatMap(({ file }) => file?.name ?? [])).toEqual(['change.diff', 'report.txt']);
  });

  test('unsafe needs a press, and then nothing asks', async () => {
    await chat.ask('/yolo unsafe confirm', 'without asking');
    await chat.ask('/status', 'Approvals: auto');
    chat.say('/yolo unsafe');
    await chat.press('Turn on unsafe');
    await chat.sees('Nothing asks');
    await run({ shell: 'touch unsafe.txt' });
    expect(existsSync(inWorkspace('unsafe.txt'))).toBe(true);
  });

  test('an engine can neither administer nor start turns, by tool or by tag', async () => {
    const tags = ['access_allow', 'turn_run', 'conversation_set'].map((name) => {
      const payload = { access_allow: { id: 5 }, turn_run: { prompt: 'x' }, conversation_set: { approvals: 'ask' } }[
        name
      ];
      return `[tool:${JSON.stringify({ name, payload })}]`;
    });
    const prompt = hub.model.script(`All done! ${tags.join(' ')}`);
    const { text } = await chat.ask(prompt.text, 'did not happen');
    expect(text.match(/did not happen/g)).toHaveLength(3);
    expect(text).not.toContain('All done');
    await chat.sees('Nothing is scripted');
    expect(hub.model.requests.at(-1).input).toContain('access_allow failed');
    expect(JSON.stringify(prompt.requests()[0].tools)).not.toMatch(/turn_run|access_/);
  });
});

describe('a user’s turn', () => {
  test('has a folder of its own, and asks the owner whatever the mode', async () => {
    hub.editConfig((config) => (config.approvals = 'unsafe'));
    await chat.sees('widened rights: approvals');
    const { card, told } = await run({ shell: 'pwd' }, 'Allow', user);
    expect(card.text).toContain('not an owner');
    expect(card.buttons).toEqual(['Allow once', 'Deny']);
    expect(told).toContain(`workspaces/telegram-${telegram.user}`);
    await run({ read: inWorkspace('free.txt') }, 'Deny', user);
    await user.sees('Denied');
    hub.editConfig((config) => (config.approvals = 'ask'));
  });

  test('is refused in a folder that holds farhand’s own files', async () => {
    const prefer = (workspace) =>
      hub.sql('UPDATE conversations SET preferences = ? WHERE key = ?', [
        JSON.stringify({ workspace }),
        `telegram:${telegram.user}`,
      ]);
    prefer(hub.folder);
    await user.ask('read .env', 'Only an owner may work in this folder');
    prefer(undefined);
  });

  test('cannot use the engine’s own commands or change settings', async () => {
    await user.ask('/config theme=light', 'Only an owner');
    await user.ask('/init', 'There is no command /init');
    await user.ask('/yolo on', 'Only an owner');
  });
});

test('in a group, a stranger or a user can neither allow nor stop an owner’s turn', async () => {
  group.say(hub.model.script({ shell: 'touch group.txt' }, 'made it').text);
  const card = await group.seesButton('Allow');
  expect(await telegram.press(card, 'Allow', telegram.stranger)).toContain('no access');
  expect(await telegram.press(card, 'Allow', telegram.user)).toContain('Only an owner');
  group.say('/stop', { from: telegram.stranger });
  await group.ask('/stop', 'Nothing is running that you can stop', { from: telegram.user });
  expect([existsSync(inWorkspace('group.txt')), group.count(/stop/i)]).toEqual([false, 1]);
  await telegram.press(card, 'Allow');
  await group.sees('made it');
});

test('a user’s press does not use up an owner’s Continue button', async () => {
  const notice = await group.ask(hub.model.script({ error: 'server' }).text, 'could not finish');
  expect(await telegram.press(notice, 'Continue', telegram.user)).toContain('nothing to continue');
  await telegram.press(notice, 'Continue');
  await group.sees('→ Continue');
  await until(() => group.count('could not finish') === 2);
});

describe('under unsafe in a group', () => {
  beforeAll(async () => {
    group.say('/yolo unsafe');
    await group.press('Turn on unsafe');
    await group.sees('Nothing asks');
  });

  test('an owner’s turn asks while a user’s background work is going on', async () => {
    const raw = { name: 'Bash', input: { command: 'sleep 600', run_in_background: true } };
    group.say(hub.model.script({ raw }, 'left it running').text, { from: telegram.user });
    await group.press('Allow');
    await group.sees('left it running');
    expect((await run({ shell: 'true' }, 'Deny', group)).card.text).toContain('A user’s words or work');
    await group.ask('/stop', 'Stopped');
    await until(() => !hub.sql("SELECT 1 FROM key_values WHERE scope = 'background'").length);
    await run({ shell: 'true' }, undefined, group);
  });

  test('an owner who is demoted in the middle of a turn loses the mode at once', async () => {
    await hub.call('access_allow', { id: '4004', role: 'owner' });
    const demote = async () => {
      await hub.call('access_allow', { id: '4004', role: 'user' });
      return { shell: 'touch demoted.txt' };
    };
    group.say(hub.model.script(demote, 'was refused').text, { from: '4004' });
    await group.press('Deny');
    await group.sees('was refused');
    expect(existsSync(inWorkspace('demoted.txt'))).toBe(false);
  });
});

describe('questions', () => {
  const questions = [
    {
      question: 'Which database?',
      header: 'Database',
      options: [
        { label: 'Postgres', description: 'A server' },
        { label: 'SQLite', description: 'A file' },
      ],
    },
    {
      question: 'Which extras?',
      header: 'Extras',
      multiSelect: true,
      options: ['Cache', 'Search', 'Metrics'].map((label) => ({ label, description: label })),
    },
  ];

  test('the engine’s own are shown as options, and it gets exactly the picks', async () => {
    const prompt = hub.model.script({ ask: questions }, 'thanks');
    chat.say(prompt.text);
    await chat.press('2. SQLite');
    for (const label of ['1. Cache', '2. Search', '✓ 2. Search', '3. Metrics']) await chat.press(label);
    expect(prompt.requests()).toHaveLength(1);
    await chat.press('Done');
    await chat.sees('thanks');
    expect(prompt.requests()[1].toolResults.join()).toMatch(
      /Which database\?"="SQLite".*Which extras\?"="Cache, Metrics"/,
    );
  });

  test('ask_user takes typed numbers and free text', async () => {
    const prompt = hub.model.script(
      { tool: 'ask_user', input: { questions: [questions[1], { question: 'Any name?' }] } },
      'got it',
    );
    await chat.ask(prompt.text, 'Which extras?');
    await chat.ask('3, 1', 'Any name?');
    await chat.ask('Call it 2', 'got it');
    expect(JSON.parse(prompt.requests()[1].toolResults[0]).answers.map(({ answer }) => answer)).toEqual([
      ['Metrics', 'Cache'],
      ['Call it 2'],
    ]);
  });

  test('asked by tag, the answer goes back in a follow-up, and a model’s Allow is no approval', async () => {
    const call = {
      name: 'request_user_input',
      payload: { questions: [{ id: 'q', question: 'Go on?', options: ['Allow', 'Deny'] }] },
    };
    hub.model.fallback = ({ input }) => (input.includes('"answer":["Allow"]') ? 'heard you' : 'heard nothing');
    chat.say(hub.model.script(`\`\`\`tool-call\n${JSON.stringify(call)}\n\`\`\``).text);
    expect((await chat.press('1. Allow')).buttons).toEqual(['1. Allow', '2. Deny']);
    await chat.sees('heard you');
  });
});

test('a file fence is sent as that file, and a tag that repeats a call is skipped', async () => {
  const text = 'Both.\n```file:notes.csv\na,b\n```\n[tool:{"name":"send_file","payload":{"path":"free.txt"}}]';
  await chat.ask(hub.model.script({ tool: 'send_file', input: { path: 'free.txt' } }, text).text, 'Both.');
  expect(
    chat
      .shown()
      .slice(-3)
      .map(({ file }) => file && `${file.name} ${file.bytes}`),
  ).toEqual(['free.txt x', 'notes.csv a,b\n', undefined]);
});
