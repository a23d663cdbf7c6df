import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { deferred } from '../../src/core/timing.ts';
import { isRunning } from '../engines/contract-rig.ts';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { startHub } from '../support/hub.ts';
import { startTelegram } from '../support/telegram.ts';

let hub, telegram, chat, others;
beforeAll(async () => {
  telegram = await startTelegram();
  others = telegram.addOwners(2).map((from) => chatOn(telegram, { from }));
  hub = await startHub({ platforms: [telegram], config: { approvals: 'unsafe' }, hub: { maxTurns: 2, maxEngines: 2 } });
  chat = chatOn(telegram);
});
afterAll(() => hub.close());

/** Starts a turn whose answer the model holds back. */
async function hold(where, answer) {
  const gate = deferred();
  const prompt = hub.model.script({ text: answer, after: gate.promise });
  where.say(prompt.text);
  await until(() => prompt.asked());
  return gate.resolve;
}

describe('the queue', () => {
  test('follow-ups during a long turn are visibly queued, and run once, in order', async () => {
    const release = await hold(chat, 'long one');
    const notes = Array.from({ length: 8 }, (_, i) => hub.model.script(`noted ${i + 1}`));
    const ids = notes.map(({ text }) => chat.say(text));
    await until(() => chat.count('Queued') === 8);
    await chat.ask('/status', '8 queued');
    const listing = await chat.ask('/queue', 'Queue');
    await telegram.press(listing, listing.buttons[2]);
    release();
    expect((await chat.sees('noted 8')).replyTo).toBe(ids[7]);
    const answers = chat.shown().flatMap(({ text }) => text.match(/^(long one|noted \d)$/g) ?? []);
    expect(answers).toEqual(['long one', ...[1, 2, 4, 5, 6, 7, 8].map((n) => `noted ${n}`)]);
    expect(notes.map((note) => note.asked())).toEqual([1, 1, 0, 1, 1, 1, 1, 1]);
  });

  test('/stop ends the command that runs, clears the queue, and leaves the chat usable', async () => {
    const pidFile = join(hub.workspace, 'sleeper.pid');
    const queued = hub.model.script('never');
    chat.say(hub.model.script({ shell: 'echo $$ > sleeper.pid; sleep 600; touch late.txt' }).text);
    const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
    chat.say(queued.text);
    await chat.ask('/stop', 'Stopped. Cancelled 1 queued message.');
    await until(() => !isRunning(pid));
    const next = hub.model.script('yes');
    await chat.ask(next.text, 'yes');
    expect(next.requests()[0].text).toContain('noted 8');
    expect(next.requests()[0].text).not.toContain('/stop');
    expect([queued.asked(), existsSync(join(hub.workspace, 'late.txt'))]).toEqual([0, false]);
    await chat.ask('/stop', 'Nothing is running');
  });

  test('a stop from outside the chat is told there, for each message', async () => {
    await hold(chat, 'never');
    await chat.ask('and then this', 'Queued');
    await hub.call('conversation_stop');
    await Promise.all([chat.sees('The turn was stopped'), chat.sees('cancelled before it began')]);
  });

  test('conversations run side by side up to the cap, and an engine closed for room resumes', async () => {
    const releases = [await hold(others[0], 'first'), await hold(others[1], 'second')];
    const third = hub.model.script('third');
    await chat.ask(third.text, 'as many turns as it may');
    expect(third.asked()).toBe(0);
    releases[0]();
    await chat.sees('third');
    expect(third.requests()[0].text).toContain('noted 8');
    releases[1]();
    await others[1].sees('second');
  });

  test('/new takes effect before the message that came with it', async () => {
    const fresh = hub.model.script('fresh start');
    chat.say('/new');
    await chat.ask(fresh.text, 'fresh start');
    expect(fresh.requests()[0].text).not.toContain('noted 8');
    await chat.ask('/last', 'fresh start');
  });
});

describe('what reaches the model', () => {
  test('a paste that the client split is one prompt', async () => {
    const prompt = hub.model.script('read it all');
    for (const piece of ['a'.repeat(4096), 'b'.repeat(4096)]) chat.say(piece);
    await chat.ask(prompt.text, 'read it all');
    expect(prompt.requests()[0].input).toMatch(/a{4096}\s*b{4096}\s*Please do/);
  });

  test('agent.md is read for each turn', async () => {
    writeFileSync(join(hub.botFolder(), 'agent.md'), '\ufeffAlways sign off as Marvin.\r\n');
    const prompt = hub.model.script('signed');
    await chat.ask(prompt.text, 'signed');
    expect(prompt.requests()[0].text).toContain('Always sign off as Marvin.');
  });

  test('an owner’s own @path is read, and one in a quote is only text', async () => {
    const file = join(hub.folder, 'private.txt');
    writeFileSync(file, 'the word is marzipan');
    const bait = await chat.ask(hub.model.script(`See @${file}`).text, 'See @');
    const reply = hub.model.script('only text');
    await chat.ask(reply.text, 'only text', { replyTo: bait.id });
    expect(reply.requests()[0].input).toContain(`> See @${file}`);
    expect(reply.requests()[0].text).not.toContain('marzipan');
    const typed = hub.model.script('read');
    await chat.ask(`@${file} ${typed.text}`, 'read');
    expect(typed.requests()[0].text).toContain('marzipan');
  });

  test('the engine has none of farhand’s secrets, and the CLI there refuses admin commands', async () => {
    const cli = `FARHAND_HOME=${hub.home} ${process.execPath} ${join(import.meta.dirname, '../../bin/farhand.js')}`;
    const prompt = hub.model.script({ shell: `env; ${cli} token create x; ${cli} ask hi; true` }, 'looked');
    await chat.ask(prompt.text, 'looked');
    const output = prompt.requests()[1].toolResults.join();
    expect(output).toContain('Only an owner can do that');
    expect(output).toContain('cannot start turns');
    expect(output).not.toContain(telegram.env.TELEGRAM_BOT_TOKEN);
  });
});

describe('what reaches the chat', () => {
  test('a long answer waits out a rate limit, and arrives whole and once', async () => {
    const lines = Array.from({ length: 300 }, (_, i) => `line ${i} ${'x'.repeat(22)}`);
    let sends = 0;
    telegram.fault = () => (++sends === 2 ? 'rate-limit' : undefined);
    await chat.ask(hub.model.script(lines.join('\n')).text, 'line 299');
    telegram.fault = undefined;
    expect(chat.shown().flatMap(({ text }) => text.match(/^line \d+ x+$/gm) ?? [])).toEqual(lines);
    expect(telegram.calls.filter(({ error }) => error?.includes('Too Many'))).toHaveLength(1);
  });

  test('a send that may have arrived is marked when it is repeated', async () => {
    let sends = 0;
    telegram.fault = () => (++sends === 1 ? 'cut' : undefined);
    await chat.ask(hub.model.script('perhaps twice').text, /Sent again.*perhaps twice|perhaps twice.*Sent again/s);
    telegram.fault = undefined;
    expect(chat.count('perhaps twice')).toBe(2);
  });

  test('an upload that keeps failing holds up no reply, and still arrives', async () => {
    telegram.fault = ({ method }) => (method === 'sendDocument' ? 'drop' : undefined);
    const sending = hub.call('send_file', { path: 'stuck.txt', content: `key ${telegram.env.TELEGRAM_BOT_TOKEN}` });
    await until(() => telegram.callsOf('sendDocument').length);
    await chat.ask('/status', 'Engine');
    telegram.fault = undefined;
    expect((await chat.seesFile('stuck.txt')).file.bytes.toString()).toBe('key [secret]');
    await sending;
  });

  test('a real answer before a tool call is kept, and a passing remark is not', async () => {
    const steps = [
      { text: 'Let me look.', shell: 'true' },
      { text: 'Findings:\n- all green', shell: 'true' },
      'That is all.',
    ];
    const answer = await chat.ask(hub.model.script(...steps).text, 'That is all.');
    expect(answer.text).toContain('all green');
    expect(answer.text).not.toContain('Let me look');
  });

  test('a secret in an answer is blanked out', async () => {
    const answer = await chat.ask(hub.model.script(`It is ${telegram.env.TELEGRAM_BOT_TOKEN}!`).text, 'It is');
    expect(answer.text).toBe('It is [secret]!');
  });

  test('the result of background work is delivered once', async () => {
    const raw = { name: 'Bash', input: { command: 'until [ -e go ]; do sleep 0.05; done', run_in_background: true } };
    await chat.ask(hub.model.script({ raw }, 'started it').text, 'started it');
    hub.model.fallback = 'the build is green';
    writeFileSync(join(hub.workspace, 'go'), '');
    await chat.sees('the build is green');
    await chat.ask(hub.model.script('anything else').text, 'anything else');
    expect(chat.count('the build is green')).toBe(1);
  });
});

describe('when the engine fails', () => {
  test('its death gives one notice, and the next message is answered', async () => {
    const prompt = hub.model.script({ text: 'starting the migration', shell: 'kill -9 $PPID' });
    expect((await chat.ask(prompt.text, 'quit before the turn was finished')).buttons).toEqual(['Continue']);
    await chat.ask(hub.model.script('back again').text, 'back again');
    expect([prompt.asked(), chat.count('quit before'), chat.count('starting the migration')]).toEqual([1, 1, 1]);
  });

  test('a usage limit is named once, and the conversation goes on later', async () => {
    await chat.ask(hub.model.script({ error: 'limit' }).text, 'usage limit');
    const later = hub.model.script('recovered');
    await chat.ask(later.text, 'recovered');
    expect(later.requests()[0].text).toContain('back again');
  });

  test.each(['claude', 'codex', 'stuck'])('%s, hanging as it starts, is ended by /stop', async (engine) => {
    const pidFile = join(hub.folder, `${engine}.pid`);
    let working;
    hub.editConfig((config) => {
      working = structuredClone(config);
      config.engine = engine;
      config.engines[engine] = { command: '/bin/sh', args: ['-c', `echo $$ > ${pidFile}; exec sleep 600`] };
    });
    others[0].say('hello');
    const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
    await others[0].ask('/stop', 'Stopped');
    await until(() => !isRunning(pid), 'the engine to end', 15_000);
    hub.editConfig((config) => Object.assign(config, working, { engine: 'claude' }));
  });

  test('an expired login and a missing program each come with their fix', async () => {
    await chat.ask(hub.model.script({ error: 'login' }).text, /not logged in.*run: claude/s);
    hub.editConfig((config) => (config.engines.claude.command = '/no/such/claude'));
    await chat.ask('hello', /could not be started. Install it: npm/);
  });
});
