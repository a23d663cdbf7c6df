/** So many hops would take real engines too long: here the hub runs in this process on a scripted engine. */
import { setImmediate as nextTick } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { hashSecret } from '../../src/access/tokens.ts';
import { deferred } from '../../src/core/timing.ts';
import { Hub } from '../../src/hub.ts';
import { createLogger } from '../../src/state/log.ts';
import { engineBackend } from '../../src/tools/backend.ts';
import { until } from '../support/changes.ts';
import { makeHub } from '../support/hub.ts';

const BOTS = ['default', 'b', 'c', 'd'];
const TOPICS = ['t1', 't2', 't3'];
const AGENTS = [...BOTS, ...TOPICS];
const GROUP = '-100';
const logged = [];
let home, hub;
/** What every engine does: `({ text, message, call }) => answer`, where `message` is the JSON on the prompt's last line. */
let behave;

const scriptedEngine = {
  async open({ mcp }, emit) {
    const session = hub.pool.sessionOf(hashSecret(mcp.token));
    const backend = engineBackend(session.bot, session);
    const call = (tool, input) => backend.callTool(tool, input, { signal: session.signal, progress() {} });
    const run = async ({ prompt }) => {
      await nextTick();
      const last = prompt.text.split('\n').at(-1);
      const text = await behave({ text: prompt.text, message: /^["[{]/.test(last) && JSON.parse(last), call });
      emit({ type: 'message', text, final: true });
      emit({ type: 'end', outcome: 'done' });
    };
    return { run, interrupt() {}, async close() {} };
  },
};

const botOf = (agent) => (TOPICS.includes(agent) ? 'default' : agent);

function placeOf(agent) {
  const bot = hub.bots.get(botOf(agent));
  const topic =
    TOPICS.includes(agent) && bot.conversations.at('telegram', { chat: GROUP, thread: agent, private: false });
  return { bot, conversation: topic || bot.home() };
}

function tell(agent, message) {
  const { bot, conversation } = placeOf(agent);
  const request = { origin: { kind: 'test' }, by: { role: 'owner' }, text: JSON.stringify(message), show: 'none' };
  return bot.turns.submit(conversation, request).done;
}

const configure = (bot, bus) => hub.bots.get(bot).settings.edit((config) => Object.assign(config, { bus }));
const ask = (call, bot, message) => call('bus_ask', { bot, prompt: JSON.stringify(message) });

beforeAll(async () => {
  const bots = Object.fromEntries(BOTS.slice(1).map((name) => [name, {}]));
  home = await makeHub({ config: { telegram: { groups: [GROUP] } }, bots, hub: { maxTurns: 1 } });
  hub = new Hub(
    home.home,
    createLogger((line) => logged.push(line)),
  );
  hub.pool.engine = async () => scriptedEngine;
  await hub.start();
  for (const here of TOPICS) {
    const seat = placeOf(here);
    const caller = { door: 'command', role: 'owner', conversation: seat.conversation, seat };
    await seat.bot.tools.call(caller, 'bus_topics', { here });
  }
});
afterAll(async () => {
  await hub.stop(0);
  await home.close();
});

test('on any peer graph, with one slot, every run ends, within its depth and along allowed edges', async () => {
  const settings = fc.record({
    peers: fc.oneof({ arbitrary: fc.constant('*'), weight: 3 }, { arbitrary: fc.subarray(BOTS), weight: 1 }),
    maxDepth: fc.integer({ min: 1, max: 4 }),
  });
  const byName = (names, arbitrary) => fc.record(Object.fromEntries(names.map((name) => [name, arbitrary])));
  const some = (minLength) => fc.shuffledSubarray(AGENTS, { minLength, maxLength: 3 });
  const refusals = new Set();
  let deepest = 0;

  const property = fc.asyncProperty(
    byName(BOTS, settings),
    byName(AGENTS, some(2)),
    some(1),
    async (configs: any, wants: any, roots) => {
      for (const bot of BOTS) configure(bot, configs[bot]);
      const trails = [];
      // No agent ever stops asking by itself.
      behave = async ({ message: trail, call }) => {
        trails.push(trail);
        const outcomes = await Promise.all(wants[trail.at(-1)].map((peer) => ask(call, peer, [...trail, peer])));
        for (const { error } of outcomes) if (error) refusals.add(`${error.code}${error.retry ? ', retry' : ''}`);
        return 'Done.';
      };
      const results = await Promise.all(roots.map((root) => tell(root, [root])));

      expect(results.map(({ outcome }) => outcome)).toEqual(roots.map(() => 'done'));
      expect([...hub.bots.values()].flatMap((bot) => bot.turns.open())).toEqual([]);
      expect(hub.pool.options.slots.idle).toBe(true);
      const allows = (a, b) => configs[a].peers === '*' || configs[a].peers.includes(b);
      for (const trail of trails.filter(({ length }) => length > 1)) {
        const [from, to] = trail.slice(-2).map(botOf);
        deepest = Math.max(deepest, trail.length - 1);
        expect(trail.length - 1).toBeLessThanOrEqual(Math.min(...trail.map((agent) => configs[botOf(agent)].maxDepth)));
        expect(new Set(trail).size).toBe(trail.length);
        expect(
          from === to ? trail.slice(-2).every((agent) => TOPICS.includes(agent)) : allows(from, to) && allows(to, from),
        ).toBe(true);
      }
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 80 });

  expect(deepest).toBeGreaterThanOrEqual(3);
  expect([...refusals].sort()).toEqual([
    'conflict',
    'conflict, retry',
    'forbidden',
    'not_configured',
    'not_found',
    'over_limit',
  ]);
  expect(logged.filter((line) => line.includes('"error"'))).toEqual([]);
});

test.each([
  ['b', 'c', ['Helped.', 'Helped.']],
  ['t1', 't2', ['Helped.', 'conflict']],
])('%s and %s ask each other at the same moment, and both end', async (one, other, answers) => {
  for (const bot of BOTS) configure(bot, { peers: '*' });
  behave = async ({ message: { peer }, call }) => {
    if (!peer) return 'Helped.';
    // Waiting for a third bot frees the one slot, so that both are under way before either asks.
    await ask(call, 'd', {});
    const { result, error } = await ask(call, peer, {});
    return result?.answer ?? error.code;
  };
  const results = await Promise.all([tell(one, { peer: other }), tell(other, { peer: one })]);
  expect(results.map(({ answer }) => answer).sort()).toEqual(answers);
});

test('a topic that stays busy is given up on, and the request is taken back', async () => {
  configure('default', { peers: '*', busySeconds: 0.05 });
  const held = deferred<string>();
  behave = async ({ message, call }) =>
    message.asks ? JSON.stringify((await ask(call, 't2', {})).error) : held.promise;
  const asking = tell('t1', { asks: true });
  const occupied = tell('t2', {});
  const { bot, conversation } = placeOf('t2');
  await until(() => bot.turns.store.history(conversation, { limit: 1 })[0]?.state === 'cancelled');
  expect(bot.turns.open(conversation)).toHaveLength(1);
  held.resolve('Free.');
  await occupied;
  expect(JSON.parse((await asking).answer)).toMatchObject({ code: 'unavailable', retry: true });
});

test('a crew from config.json runs like a built-in one, and so does implement-review', async () => {
  const stages = [
    { name: 'ideas', role: 'b', list: true, prompt: 'At most {{max}} for {{task}}' },
    { name: 'grow', role: 'gardener', each: 'ideas', prompt: '"{{item}}"' },
  ];
  const crew = { maxResearchQuestions: 2, roles: { gardener: 'c', implementer: 'b', reviewer: 'c' } };
  configure('default', { peers: '*', crew, crews: { garden: { stages } } });
  const seat = placeOf('default');
  const run = (input) => seat.bot.tools.call({ door: 'operator', role: 'owner', ...seat, seat }, 'bus_crew', input);
  const prompts = [];
  behave = ({ text, message }) => {
    prompts.push(text);
    return text.includes('JSON array') ? '{"ideas": ["oak", "elm", "ash"]}' : `Grown ${message}.`;
  };
  expect((await run({ crew: 'garden', prompt: 'trees' })).answer).toBe('### oak\nGrown oak.\n\n### elm\nGrown elm.');
  expect(prompts[0]).toContain('At most 2 for trees');

  let version = 0;
  behave = ({ text }) => (text.includes('VERDICT: PASS') ? 'It is not there yet.' : `Version ${++version}`);
  expect(await run({ crew: 'implement-review', prompt: 'Fix it' })).toMatchObject({
    answer: 'Version 3',
    approved: false,
  });
  await expect(run({ crew: 'toString', prompt: 'x' })).rejects.toMatchObject({ code: 'not_found' });
});
