/** Agents that misbehave, and the parsers that read what agents write. */
import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { actionOf } from '../../src/engines/acp/actions.ts';
import { failureIn } from '../../src/engines/acp/failures.ts';
import { readForm } from '../../src/engines/acp/forms.ts';
import { acpEngines, customAcpEngine } from '../../src/engines/acp/index.ts';
import { opencode } from '../../src/engines/acp/profiles/opencode.ts';
import { readNewest } from '../../src/engines/acp/stored/files.ts';
import { merge, Transcript } from '../../src/engines/acp/transcript.ts';
import { until } from '../support/changes.ts';
import { useEngineRig } from './contract-rig.ts';

/** A bare agent that runs `onPrompt`, with `say`, `update`, `send` and `done` at hand. */
const agentWith = (onPrompt) => `
  const send = (message) => process.stdout.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\\n');
  const update = (update, sessionId = 's') => send({ method: 'session/update', params: { sessionId, update } });
  const say = (text, id) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } }, id);
  const ask = (toolCall, kinds) => send({ id: 'ask', method: 'session/request_permission',
    params: { sessionId: 's', toolCall, options: kinds.map((kind) => ({ kind, optionId: kind, name: kind })) } });
  let done;
  require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, result } = JSON.parse(line);
    if (id === 'ask') { say(result.outcome.optionId); done(); }
    if (method === 'initialize') send({ id, result: { protocolVersion: 1 } });
    if (method === 'session/new') send({ id, result: { sessionId: 's' } });
    if (method !== 'session/prompt') return;
    done = (stopReason = 'end_turn') => send({ id, result: { stopReason } });
    ${onPrompt}
  });`;

describe('an agent that misbehaves', () => {
  const launchOf = (code) => ({ command: process.execPath, args: ['-e', code], env: { PATH: process.env.PATH } });
  const rig = useEngineRig(customAcpEngine('odd', { mcp: true }), { launch: () => launchOf('') });
  const open = (code) => rig.open({ launch: launchOf(code) });
  const turnWith = async (onPrompt, settings?) => (await open(agentWith(onPrompt))).turn({ text: 'Go' }, settings);

  afterEach(async () => {
    vi.useRealTimers();
    await rig.closeSessions();
    expect(await rig.processes()).toEqual([]);
  });

  test('exits at start', async () => {
    await expect(open('console.error("No such profile"); process.exit(2)')).rejects.toMatchObject({
      failure: { kind: 'crashed', detail: 'It exited with status 2. No such profile' },
    });
  });

  test('hangs at start', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const opening = expect(open('setInterval(() => {}, 1000)')).rejects.toThrow('It did not respond for 90 seconds.');
    vi.advanceTimersByTime(90_000);
    vi.useRealTimers();
    await opening;
  });

  test('speaks another version, or opens no session', async () => {
    await expect(open(agentWith('').replace('protocolVersion: 1', 'protocolVersion: 7'))).rejects.toThrow('version 7');
    await expect(open(agentWith('').replace("{ sessionId: 's' } }", 'null }'))).rejects.toThrow('opened no session');
    await expect(rig.open({ launch: launchOf(agentWith('')), resume: { id: 's' } })).rejects.toMatchObject({
      failure: { kind: 'session', detail: 'It cannot resume sessions.' },
    });
  });

  test('prints garbage, unknown updates and words for another session', async () => {
    const turn = await turnWith(`
      console.log('Loading…\\n{"level":"info"}\\n[1]\\n{"jsonrpc":');
      update({ sessionUpdate: 'yet_to_be_invented' });
      say('Not ours.', 'another'); say('Fine.'); done();`);
    expect(turn.of('message')).toEqual([{ type: 'message', text: 'Fine.', final: true }]);
    expect(turn.of('notice')).toMatchObject([{ text: expect.stringContaining('never asked for them') }]);
  });

  test('prints a 50 MB line', async () => {
    const { end } = await turnWith(`say('x'.repeat(50e6)); done();`);
    expect(end.failure).toEqual({ kind: 'crashed', detail: 'It printed a line of more than 32 MB.' });
  });

  test('exits with status 0 and no result, and a later prompt fails too', async () => {
    const session = await open(agentWith(`say('Starting.'); process.exit(0);`));
    const turn = await session.turn({ text: 'Go' });
    expect(turn.end.failure).toEqual({ kind: 'crashed', detail: 'It exited with status 0.' });
    expect(turn.of('message')).toEqual([{ type: 'message', text: 'Starting.', final: false }]);
    await until(session.closed);
    expect((await session.turn({ text: 'Again' })).end.outcome).toBe('failed');
  });

  test('ignores a stop', async () => {
    const session = await open(agentWith(`say('Busy.');`));
    const turn = session.start({ text: 'Go' });
    await turn.next('text');
    vi.useFakeTimers({ toFake: ['setInterval'] });
    session.engine.interrupt();
    vi.advanceTimersByTime(10_000);
    vi.useRealTimers();
    expect((await turn.ended()).end.outcome).toBe('stopped');
    await until(session.closed);
  });

  test('gives up early, with a call left open', async () => {
    const turn = await turnWith(`
      update({ sessionUpdate: 'plan', entries: [{ content: 'Look', status: 'in_progress', priority: 'low' }] });
      update({ sessionUpdate: 'tool_call', toolCallId: 'c', title: 'Search' }); say('Half'); done('max_tokens');`);
    expect(turn.of('plan')).toEqual([{ type: 'plan', steps: [{ title: 'Look', status: 'running' }] }]);
    expect(turn.of('tool').map(({ status }) => status)).toEqual(['running', 'failed']);
    expect(turn.answer()).toBeUndefined();
    expect(turn.end.failure.kind).toBe('context');
  });

  test('answers after its reply', async () => {
    const session = await open(agentWith(`done(); setTimeout(() => say('Green.'), 100);`));
    await session.turn({ text: 'Go' });
    await until(() => session.events.some(({ type, text }) => type === 'message' && text === 'Green.'));
    const count = (type) => session.events.filter((event) => event.type === type).length;
    await until(() => count('end') === count('unprompted') + 1);
  });

  test("gives a command our tool's name, or offers only to allow for ever", async () => {
    const call = `{ toolCallId: 'c', title: 'farhand_echo', kind: 'execute' }`;
    const denied = { reply: { allow: false, reason: 'No.' } };
    expect((await turnWith(`ask(${call}, ['allow_once', 'reject_once'])`, denied)).answer()).toBe('reject_once');
    const forEver = await turnWith(`ask(${call}, ['allow_always', 'reject_once'])`, { reply: { allow: true } });
    expect(forEver.answer()).toBe('reject_once');
    expect(forEver.of('notice')[0].text).toContain('just once');
  });

  test('offers several ways to allow a command, which must not become a question', async () => {
    const call = `{ toolCallId: 'c', title: 'make', kind: 'execute' }`;
    const turn = await turnWith(`ask(${call}, ['allow_once', 'allow_once', 'reject_once'])`, {
      reply: { allow: false },
    });
    expect([turn.of('approval').length, turn.of('question').length, turn.answer()]).toEqual([1, 0, 'reject_once']);
  });

  test('leaves damaged session files', async () => {
    const HOME = rig.newFolder();
    const save = (path, ...lines) => {
      mkdirSync(dirname(join(HOME, path)), { recursive: true });
      writeFileSync(join(HOME, path), lines.map((line) => (line.length ? line : JSON.stringify(line))).join('\n'));
    };
    save('.kimi-code/sessions/w/good/state.json', { cwd: '/w', lastPrompt: 'Fix "it"\n\n<farhand-instructions>' });
    save('.kimi-code/sessions/w/empty/state.json', { cwd: '/w' });
    save('.kimi-code/sessions/w/torn/state.json', '{"cwd":');
    const said = { type: 'user', content: [{ text: 'Fix "it"' }, { inlineData: 'x'.repeat(1e6) }] };
    save('.gemini/tmp/w/.project_root', '/w');
    save('.gemini/tmp/w/chats/session-good.jsonl', { sessionId: 'good' }, said);
    save('.gemini/tmp/w/chats/session-empty.jsonl', { sessionId: 'empty' }, ' ');
    save('.gemini/tmp/w/chats/session-torn.jsonl', '{"sessionId', said);
    const listed = async (name) => {
      const engine = await acpEngines.find((definition) => definition.name === name).load(rig.ports);
      return engine.stored({ command: name, args: [], env: { HOME } }, { limit: 10 });
    };
    expect(await listed('kimi')).toMatchObject([{ id: 'good', cwd: '/w', preview: 'Fix "it"' }]);
    expect(await listed('gemini')).toMatchObject([{ id: 'good', cwd: '/w', preview: 'Fix "it"' }]);
    expect(await listed('opencode')).toEqual([]);
  });

  test('has 2,000 sessions, of which only the listed are read', async () => {
    const folder = rig.newFolder();
    const files = Array.from({ length: 2000 }, (_, age) => join(folder, String(age)));
    for (const [age, file] of files.entries()) {
      writeFileSync(file, '');
      utimesSync(file, 1e9 - age, 1e9 - age);
    }
    const read = vi.fn(async (id) => ({ id, cwd: '/', preview: '' }));
    expect((await readNewest(files.toReversed(), 3, read)).map(({ id }) => id)).toEqual(files.slice(0, 3));
    expect(read).toHaveBeenCalledTimes(3);
  });
});

describe('reading what an agent says', () => {
  test.each([
    ['You have exhausted your capacity. Your quota will reset after 1h2m3s.', 'limit', 3_723_000],
    ['Rate limit reached. Please try again in 20.5s', 'limit', 20_500],
    ['Usage limit reached. Resets in 2 hours 5 minutes', 'limit', 7_500_000],
    ['turn failed: Insufficient Balance', 'limit', undefined],
    ["This model's maximum context length is 65536 tokens", 'context', undefined],
    ['{"error":{"code":400,"message":"API key not valid."}}', 'login', undefined],
    ['socket hang up', 'other', undefined],
  ])('%s', (words, kind, waitMs) => {
    vi.useFakeTimers({ now: 0, toFake: ['Date'] });
    const failure = failureIn(words);
    vi.useRealTimers();
    expect([failure.kind, failure.resetsAt]).toEqual([kind, waitMs]);
    expect(failure.detail).not.toContain('{');
  });

  test('a form gets back the values behind the labels that were picked', () => {
    const labels = fc.uniqueArray(fc.string({ minLength: 1 }), { minLength: 1 });
    fc.assert(
      fc.property(labels, fc.nat(), fc.integer(), (titles, index, number) => {
        const oneOf = titles.map((title, at) => ({ const: `v${at}`, title }));
        const properties = {
          one: { type: 'string', oneOf },
          many: { type: 'array', items: { anyOf: oneOf } },
          sure: { type: 'boolean' },
          count: { type: 'integer' },
          skipped: { type: 'string' },
        };
        const at = index % titles.length;
        const { questions, fill } = readForm('Set up', { properties });
        expect(questions[0].options.map(({ label }) => label)).toEqual(titles);
        expect(fill([[titles[at]], titles, ['No'], [String(number)], []])).toEqual({
          content: { one: `v${at}`, many: oneOf.map((choice) => choice.const), sure: false, count: number },
          typed: [],
        });
      }),
      { seed: 5 },
    );
  });

  test('an OpenCode search with no path is a read of the folder', () => {
    const call = merge(undefined, { toolCallId: 'c', title: 'grep', kind: 'search', rawInput: { pattern: 'x' } });
    const request = { toolCallId: 'c' };
    expect(actionOf({ ...call, ...opencode.refine(call, request) }, request)).toMatchObject({
      kind: 'read',
      paths: ['.'],
    });
  });

  test('in any order of updates, no word is lost or repeated and no call stays running', () => {
    const toolCallId = fc.constantFrom('a', 'b');
    const anyUpdate = fc.oneof(
      fc.record({
        sessionUpdate: fc.constant('agent_message_chunk'),
        messageId: fc.constantFrom('1', '2', undefined),
        content: fc.record({ type: fc.constant('text'), text: fc.stringMatching(/^[a-z]{0,3}$/) }),
      }),
      fc.record({ sessionUpdate: fc.constant('tool_call'), toolCallId, title: fc.string() }),
      fc.record({
        sessionUpdate: fc.constant('tool_call_update'),
        toolCallId,
        status: fc.constantFrom('in_progress', 'completed', 'failed', undefined),
      }),
    );
    fc.assert(
      fc.property(fc.array(anyUpdate), (updates) => {
        const events = [];
        const transcript = new Transcript((event) => events.push(event));
        for (const update of updates) transcript.add(update);
        transcript.flush(true);
        transcript.abandonCalls();
        const written = updates.map((update) => update.content?.text ?? '').join('');
        const of = (type) => events.filter((event) => event.type === type);
        for (const type of ['text', 'message'])
          expect(of(type).reduce((all, { text }) => all + text, '')).toBe(written);
        expect([...new Map(of('tool').map(({ id, status }) => [id, status])).values()]).not.toContain('running');
      }),
      { seed: 5 },
    );
  });
});
