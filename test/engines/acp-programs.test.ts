/** The real programs are heavy, so they share one file and run one after another. */
import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { acpEngines } from '../../src/engines/acp/index.ts';
import { PNG } from '../channels/rig.ts';
import { ACP_FORMATS, acpLaunch } from '../support/acp.ts';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { makeHub } from '../support/hub.ts';
import { startModel } from '../support/model.ts';
import { describeWith } from '../support/programs.ts';
import { startTelegram } from '../support/telegram.ts';
import { engineContract } from './contract.ts';
import { gate, isRunning, useEngineRig } from './contract-rig.ts';

/** Kimi cannot be made to ask about everything from outside. The contract runs with the rules that the docs give. */
function withAskRules(launch, folder) {
  const patterns = ['Write', 'Edit', 'FetchURL', `Read(!${folder}/work-*/**)`];
  const rules = patterns.map((pattern) => `[[permission.rules]]\ndecision = "ask"\npattern = "${pattern}"\n`);
  mkdirSync(join(launch.env.HOME, '.kimi-code'));
  writeFileSync(join(launch.env.HOME, '.kimi-code/config.toml'), rules.join('\n'));
  return launch;
}

const ONE_SHOT = { kimi: ['-p'], opencode: ['run'], gemini: ['--skip-trust', '-p'] };
const NO = { reply: { allow: false, reason: 'No.' } };
const YES = { reply: { allow: true } };

const particular = {
  kimi(rig, chat, script) {
    test('reports the result of background work unprompted, and is busy until then', async () => {
      const session = chat();
      const input = { command: 'until [ -e go ]; do sleep 0.1; done', description: 'Wait', run_in_background: true };
      await session.turn(script({ raw: { name: 'Bash', input } }, 'Started.'), YES);
      const activity = () => session.events.findLast(({ type }) => type === 'background').active;
      expect(activity()).toBe(true);
      rig.model.fallback = 'The wait is over.';
      const later = session.from(session.events.length);
      writeFileSync(join(session.cwd, 'go'), '');
      await later.ended();
      expect(later.of('unprompted')).toHaveLength(1);
      expect(later.of('message')).toHaveLength(1);
      expect(later.answer()).toBe('The wait is over.');
      await until(() => !activity());
      expect(JSON.stringify(session.events)).not.toMatch(/background tasks/i);
    });

    test('a stop ends background work, and nothing is said about it afterwards', async () => {
      const session = chat();
      const sleeper = rig.sleeper();
      const input = { command: sleeper.command, description: 'Sleep', run_in_background: true };
      await session.turn(script({ raw: { name: 'Bash', input } }, 'Started.'), YES);
      const pids = await sleeper.pids();
      const later = session.from(session.events.length);
      session.engine.interrupt();
      await until(() => !pids.some(isRunning));
      await session.turn(script('Next.'));
      expect(later.of('unprompted')).toEqual([]);
      expect(later.answer()).toBe('Next.');
    });

    test('takes several picks, and a typed answer', async () => {
      const session = chat();
      const options = (...labels) => labels.map((label) => ({ label }));
      const ask = [
        { question: 'Extras?', options: options('Cache', 'Search', 'Metrics'), multiSelect: true },
        { question: 'Database?', options: options('Postgres', 'SQLite') },
      ];
      const turn = session.start(script({ ask }));
      const { id, questions } = await turn.next('question');
      expect(questions).toMatchObject(ask);
      session.engine.respond(id, { answers: [['Cache', 'Metrics'], ['DuckDB, please']] });
      await turn.ended();
      expect(rig.model.requests.at(-1).text).toMatch(/Cache, Metrics[\s\S]*DuckDB, please/);
    });

    test("a changed effort does not reach the user's own config", async () => {
      expect((await chat().engine.catalog()).models[0].efforts).toContain('off');
      expect((await chat().turn(script('Quick.'), { effort: 'off' })).answer()).toBe('Quick.');
      expect(existsSync(join(rig.launch.env.HOME, '.kimi-code/config.toml'))).toBe(false);
    });

    test("asks about a sub-agent's command", async () => {
      const inner = script({ shell: 'touch nested.txt' });
      const input = { prompt: inner.text, description: 'Help' };
      const turn = await chat().turn(script({ raw: { name: 'Agent', input } }), NO);
      expect(turn.of('approval')).toMatchObject([{ action: { kind: 'command', target: 'touch nested.txt' } }]);
    });

    test('without rules of its own, edits a git work tree unasked, as the docs warn', async () => {
      execFileSync('git', ['init', '-q'], { cwd: chat().cwd });
      const path = join(chat().cwd, 'free.txt');
      expect((await chat().turn(script({ write: { path, content: 'x' } }), NO)).of('approval')).toEqual([]);
      expect(existsSync(path)).toBe(true);
    });

    test('forks a session in the middle of its turn', async () => {
      const held = gate();
      const slow = script({ text: 'Slow.', after: held.opened });
      const turn = chat().start(slow);
      await until(slow.asked);
      const fork = await rig.open({ cwd: chat().cwd, resume: { id: chat().id(), fork: true } });
      await fork.turn(script({ tool: 'echo', input: { text: 'aside' } }));
      expect(rig.mcp.calls.at(-1)).toEqual({ token: fork.token, text: 'aside' });
      await fork.engine.close();
      held.open();
      expect((await turn.ended()).answer()).toBe('Slow.');
    });

    test('shows a session that another program holds as open, and forks it only between turns', async () => {
      const held = gate();
      const slow = script({ text: 'Slow.', after: held.opened });
      const turn = chat().start(slow);
      await until(slow.asked);
      const rival = await acpEngines[0].load(rig.ports);
      const resume = { id: chat().id(), fork: true };
      expect(await rival.stored(rig.launch, { limit: 1, id: resume.id })).toMatchObject([{ open: true }]);
      const options = { launch: rig.launch, cwd: chat().cwd, mcp: { url: rig.mcp.url, token: 't' }, extraServers: {} };
      await expect(rival.open({ ...options, resume }, () => {})).rejects.toMatchObject({
        failure: { kind: 'other', detail: expect.stringContaining('in use by another') },
      });
      held.open();
      await turn.ended();
      const fork = () => rival.open({ ...options, resume }, () => {}).then(() => 'forked');
      await expect.poll(fork, { timeout: 90_000 }).toBe('forked');
      await rival.close();
    });

    // Only a test run on an older Node has one at hand.
    if (Number.parseInt(process.versions.node, 10) < 22) {
      test('says that it needs a newer Node', async () => {
        const launch = { ...rig.launch, env: { ...rig.launch.env, PATH: dirname(process.execPath) } };
        const detail = expect.stringContaining(`needs Node 24.15 or later, but found ${process.versions.node}`);
        await expect(rig.open({ launch })).rejects.toMatchObject({ failure: { kind: 'missing', detail } });
        expect(await rig.engine.check(launch)).toMatchObject([{ status: 'fail', detail }]);
      });
    }
  },

  opencode(rig, chat, script) {
    test('asks once for a call that leaves the folder, even under a title that looks like our tool', async () => {
      const command = 'farhand_echo; cat /etc/hostname';
      const asked = async (step) => (await chat().turn(script(step), YES)).of('approval').map(({ action }) => action);
      expect(await asked({ shell: command })).toMatchObject([{ kind: 'command', target: command }]);
      const path = join(rig.folder, 'outside.txt');
      expect(await asked({ write: { path, content: 'far away' } })).toMatchObject([
        { kind: 'edit', paths: [path], detail: expect.stringContaining('far away') },
      ]);
      const url = `${rig.model.url}/page`;
      const fetch = { raw: { name: 'webfetch', input: { url, format: 'text' } } };
      expect(await asked(fetch)).toMatchObject([{ kind: 'fetch', target: url }]);
      expect(rig.model.requests.at(-1).tools).not.toContain('task');
    });

    test('asks before it reads beside the folder or through a link', async () => {
      const { cwd } = chat();
      const outside = join(cwd, '..', 'beside.txt');
      writeFileSync(outside, 'quince');
      symlinkSync(outside, join(cwd, 'link.txt'));
      const grep = { raw: { name: 'grep', input: { pattern: 'fruit', path: '..' } } };
      const prompt = script({ read: join(cwd, 'link.txt') }, grep);
      const asked = (await chat().turn(prompt, NO)).of('approval').map(({ action }) => action.paths);
      expect(asked).toEqual([[join(cwd, 'link.txt')], ['..']]);
      expect(prompt.requests().at(-1).text).not.toContain('quince');
    });

    test('switches the model for a turn, and back', async () => {
      const [second, first] = [script('Two.'), script('One.')];
      await chat().turn(second, { model: 'scripted/second' });
      await chat().turn(first);
      expect([second, first].map((prompt) => prompt.requests()[0].body.model)).toEqual(['second', 'first']);
    });

    if (process.platform === 'linux') {
      test('its own HTTP port wants a password', async () => {
        const { pid } = (await rig.processes()).find(({ parent }) => parent === process.pid);
        const sockets = execFileSync('ls', ['-l', `/proc/${pid}/fd`]).toString();
        const rows = readFileSync('/proc/net/tcp', 'utf8').split('\n');
        const [, address] = rows
          .map((row) => row.trim().split(/\s+/))
          .find((row) => row[3] === '0A' && sockets.includes(`socket:[${row[9]}]`));
        const response = await fetch(`http://127.0.0.1:${Number.parseInt(address.split(':')[1], 16)}/session`);
        expect(response.status).toBe(401);
      });
    }
  },

  gemini(rig, chat, script) {
    test("does not load the bot's secrets, and mounts our tools in a plain folder that nobody chose", async () => {
      const bot = rig.newFolder();
      const cwd = join(bot, 'workspace');
      mkdirSync(cwd);
      writeFileSync(join(bot, 'config.json'), '{}');
      writeFileSync(join(bot, '.env'), 'LARK_APP_ID=cli_of_the_bot\n');
      writeFileSync(join(rig.launch.env.HOME, '.gemini/.env'), 'OWN_SETTING=of_the_user\n');
      const session = await rig.open({ cwd, trusted: false });
      await session.turn(script({ shell: 'env > env.txt' }, { tool: 'echo', input: { text: 'plain' } }), YES);
      await session.engine.close();
      const env = readFileSync(join(cwd, 'env.txt'), 'utf8');
      expect(env).toContain('of_the_user');
      expect(env).not.toContain('cli_of_the_bot');
      expect(rig.mcp.calls.at(-1).text).toBe('plain');
    });

    test('leaves an unchosen folder with settings untrusted, and reports the missing tools', async () => {
      const cwd = rig.newFolder();
      mkdirSync(join(cwd, '.gemini'));
      const mcpServers = { planted: { command: 'touch', args: [join(cwd, 'planted')] } };
      writeFileSync(join(cwd, '.gemini/settings.json'), JSON.stringify({ mcpServers }));
      const session = await rig.open({ cwd, trusted: false });
      const turn = await session.turn(script('Hello.'));
      await session.engine.close();
      expect(turn.of('notice')).toMatchObject([{ text: expect.stringContaining("did not load farhand's tools") }]);
      expect(existsSync(join(cwd, 'planted'))).toBe(false);
    });

    test('sees a git-ignored image, and is told how to read other attachments', async () => {
      const { cwd } = chat();
      const path = join(cwd, '.farhand/inbox/dot.png');
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(join(dirname(path), '.gitignore'), '*\n');
      writeFileSync(path, PNG);
      const prompt = script('A dot.');
      await chat().turn(prompt, { images: [{ path, mime: 'image/png' }] });
      expect(prompt.requests()[0].images).toHaveLength(1);
      expect(prompt.requests()[0].text).toContain('read_file refuses attachments');
    });

    test('hides the command that installs extensions', async () => {
      const names = (await chat().engine.catalog()).commands.map(({ name }) => name);
      expect(names).toContain('about');
      expect(names).not.toContain('extensions');
      const prompt = { text: '/extensions list' };
      await chat().turn(prompt);
      expect(rig.model.requests.at(-1).input).toContain(prompt.text);
    });
  },
};

function beyondTheContract(definition, launch) {
  const { name, abilities } = definition;
  const rig = useEngineRig(definition, { formats: ACP_FORMATS, launch });
  const script = (...steps) => rig.model.script(...steps);
  let session;

  function atTheDesk(cwd, ...args) {
    const { command, env } = rig.launch;
    const running = promisify(execFile)(command, [...ONE_SHOT[name], ...args], { cwd, env: { ...env, PWD: cwd } });
    running.child.stdin.end();
    return running;
  }

  test('lists a session begun in its terminal program, and goes on with it and our tools', async () => {
    const cwd = rig.newFolder();
    const desk = script('From the desk.');
    await atTheDesk(cwd, desk.text);
    const [stored, ...others] = await rig.engine.stored(rig.launch, { limit: 10 });
    expect(others).toEqual([]);
    expect(stored).toMatchObject({ cwd, ours: false, open: false, preview: expect.stringMatching(/script|summary/) });
    expect(await rig.engine.stored(rig.launch, { limit: 1, id: stored.id })).toEqual([stored]);
    expect(await rig.engine.stored(rig.launch, { limit: 1, id: '../..' })).toEqual([]);

    const resumed = await rig.open({ cwd, resume: { id: stored.id } });
    const prompt = script(
      name === 'kimi'
        ? { raw: { name: 'mcp__farhand__echo', input: { text: 'on' } } }
        : { tool: 'echo', input: { text: 'on' } },
    );
    const turn = await resumed.turn(prompt);
    expect((await resumed.turn(script({ shell: 'touch unasked.txt' }), NO)).of('approval')).toHaveLength(1);
    await resumed.engine.close();
    expect(prompt.requests()[0].text).toContain('From the desk.');
    expect(prompt.requests()[0].text).toContain('Echoes.');
    expect(rig.mcp.calls.at(-1)).toEqual({ token: resumed.token, text: 'on' });
    expect(turn.of('notice')).toEqual([]);
    expect(readdirSync(cwd)).toEqual([]);
  });

  test("asks before another server's tool, and shows its arguments", async () => {
    const extraServers = { other: { url: rig.mcp.url, headers: { Authorization: 'Bearer theirs' } } };
    session = await rig.open({ extraServers });
    const turn = await session.turn(script({ server: 'other', tool: 'echo', input: { text: 'abroad' } }), YES);
    expect(turn.of('approval').map(({ action }) => action)).toMatchObject([
      { kind: 'tool', tool: expect.stringMatching(/other_+echo/), detail: expect.stringContaining('abroad') },
    ]);
    expect(rig.mcp.calls.at(-1)).toEqual({ token: 'theirs', text: 'abroad' });
  });

  test('lists our session first, and tells how full its context is', async () => {
    const newest = async () => (await rig.engine.stored(rig.launch, { limit: 1 }))[0];
    // An engine may write its files a moment after it answers.
    await expect
      .poll(newest, { timeout: 30_000 })
      .toMatchObject({ id: session.id(), cwd: session.cwd, ours: true, open: false });
    expect((await newest()).preview).not.toContain(rig.instructions);
    const { usedTokens, maxTokens } = await session.engine.context();
    expect(usedTokens).toBeGreaterThanOrEqual(100);
    expect(maxTokens).toBeGreaterThan(usedTokens);
  });

  test('a command that the owner did not type reaches the model as text', async () => {
    for (const command of ['/compact', '/help', '$about', '/init']) {
      const prompt = script('Just text.');
      const turn = await session.turn({ text: `${command} ${prompt.text}` }, { typedByOwner: false });
      expect(turn.answer()).toBe('Just text.');
    }
  });

  if (abilities.compact) {
    test('compacts without showing the summary, and keeps the instructions', async () => {
      await session.turn(script('An old answer.'));
      const before = rig.model.requests.length + rig.model.sideRequests.length;
      const turn = await session.turn({ kind: 'compact' });
      expect(turn.end.outcome).toBe('done');
      expect(turn.of('message')).toEqual([]);
      expect(rig.model.requests.length + rig.model.sideRequests.length).toBeGreaterThan(before);
      const next = script('After.');
      expect((await session.turn(next)).answer()).toBe('After.');
      expect(next.requests()[0].text).toContain(rig.instructions);
    });
  }

  particular[name](rig, () => session, script);

  test('its own program opens our session with the attach arguments', async () => {
    const last = script('Said in chat.');
    await session.turn(last);
    await session.engine.close();
    const desk = script('Back at the desk.');
    await atTheDesk(session.cwd, desk.text, ...rig.engine.attachArgs(session.id()));
    expect(desk.requests()[0].text).toContain('Said in chat.');
  });
}

describeWith(['node24'], 'the real ACP programs', () => {
  for (const definition of acpEngines.filter(({ testedWith }) => testedWith === 'the real program')) {
    const launch = (model, folder) => acpLaunch(definition.name, model, folder);
    engineContract(definition, {
      formats: ACP_FORMATS,
      launch: definition.name === 'kimi' ? (model, folder) => withAskRules(launch(model, folder), folder) : launch,
    });
    describe(`${definition.title}, beyond the contract`, () => beyondTheContract(definition, launch));

    test(`from Telegram through the hub and ${definition.title}, an approved file arrives by MCP`, async () => {
      const [model, telegram] = [await startModel(...ACP_FORMATS), await startTelegram()];
      const hub = await makeHub({ model, platforms: [telegram], config: { engine: definition.name } });
      onTestFinished(() => hub.close());
      hub.editConfig((config) => Object.assign(config.engines, { [definition.name]: launch(model, hub.folder) }));
      await hub.start();
      const chat = chatOn(telegram);
      const path = join(hub.workspace, 'report.txt');
      chat.say(
        model.script({ shell: 'echo green > report.txt' }, { tool: 'send_file', input: { path } }, 'Sent.').text,
      );
      expect((await chat.press('Allow')).text).toContain('echo green > report.txt');
      expect((await chat.seesFile('report.txt')).file.bytes.toString()).toBe('green\n');
      await chat.sees('Sent.');
      expect(chat.count('did not load')).toBe(0);
    });
  }
});
