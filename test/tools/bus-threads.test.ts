import { afterAll, beforeAll, expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { startHub } from '../support/hub.ts';
import { startLark } from '../support/lark.ts';

let hub, lark, planner, writer;

beforeAll(async () => {
  lark = await startLark();
  hub = await startHub({
    platforms: [lark],
    config: { engine: 'codex', lark: { groups: [lark.topics[0].chat] } },
    bots: { second: { config: { engine: 'codex', bus: { peers: '*' } } } },
  });
  [planner, writer] = lark.topics.map((place) => chatOn(lark, { place }));
  await planner.ask('/mini here planner', 'planner (this one)');
  await writer.ask('/mini here 写手', '写手 (this one)');
});
afterAll(() => hub.close());

test('an engine in one Lark thread asks another, with no bus settings at all', async () => {
  const question = hub.model.script('A draft.');
  const prompt = hub.model.script(
    { tool: 'bus_fan', input: { prompt: question.text } },
    ({ toolResults }) => `Got ${/"peer":"(.*?)","answer":"(.*?)"/.exec(toolResults.join()).slice(1).join(': ')}`,
  );
  await planner.ask(prompt.text, 'Got 写手: A draft.');
  await writer.sees('planner asks');
});

test('/mini verify answers here and has the named thread review', async () => {
  hub.model.fallback = ({ input }) => (input.includes('Answer:\nA summary.') ? 'VERDICT: PASS' : 'A summary.');
  await planner.ask('/mini verify 写手 Sum this up', 'The review passed');
  await planner.sees('✅ review · 写手');
});

test('the Stop button ends one run, and it can be continued', async () => {
  hub.model.fallback = { hang: true };
  const asked = hub.model.requests.length;
  planner.say('/mini chain Take your time');
  const request = await until(() => hub.model.requests[asked]);
  await planner.press('⏹');
  await until(() => request.disconnected);
  const [{ id }] = await until(() => {
    const stopped = hub.sql("SELECT id FROM bus_runs WHERE state = 'stopped'");
    return stopped.length && stopped;
  });
  hub.model.fallback = 'Finished after all.';
  await planner.ask(`/bus continue ${id}`, 'Finished after all.');
  await planner.ask(`/bus continue ${id}`, 'nothing to continue');
});

test('doctor names a peer that does not exist', async () => {
  hub.editConfig((config) => Object.assign(config, { bus: { peers: ['ghost'] } }));
  expect((await hub.cli(['doctor'])).stdout).toContain('There is no bot "ghost"');
  await expect(hub.call('bus_ask', { bot: 'ghost', prompt: 'Hello' })).rejects.toMatchObject({ code: 'unavailable' });
});

test('a command takes in the message that it replies to, and says that it cannot take a file', async () => {
  hub.editConfig((config) => Object.assign(config, { bus: { peers: '*' } }));
  hub.model.fallback = ({ input }) => `About ${/> (.*)/.exec(input)?.[1]}!`;
  const chat = chatOn(lark);
  const { id } = await chat.ask('/ask', '/ask NAME PROMPT');
  await chat.ask('/ask second Explain', /About .*ask NAME PROMPT/, { replyTo: id });
  const file = { kind: 'image' as const, name: 'a.png', bytes: Buffer.from('picture') };
  await chat.ask('/ask second Look', 'only text', { file });
});
