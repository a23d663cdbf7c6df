import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSections } from '../../src/state/config.ts';
import { busSection } from '../../src/tools/bus/config.ts';
import { listIn, passes } from '../../src/tools/bus/replies.ts';

const parse = (bus): any => parseSections('config.json', { bus }, [busSection]).bus;

test('a planner’s list is found however it is wrapped', () => {
  const item = fc.string({ unit: 'grapheme', minLength: 1 }).map((text) => `${text}?`.trim());
  const wrappers = [
    (items) => JSON.stringify(items),
    (items) => `Sure [1]:\n\`\`\`json\n${JSON.stringify(items, null, 2)}\n\`\`\`\nSee [here](x).`,
    (items) => JSON.stringify({ questions: items }),
  ];
  const property = fc.property(fc.uniqueArray(item, { minLength: 1 }), fc.constantFrom(...wrappers), (items, wrap) => {
    expect(listIn(wrap(items))).toEqual(items);
  });
  fc.assert(property, { seed: 6 });
});

test.each([
  '',
  'No.',
  '[]',
  '[" "]',
  '[1, 2]',
  '["cut off',
  '["bad \\q"]',
  '["'.repeat(500_000),
  `["${'a'.repeat(1e6)}`,
])('reply %# holds no list', (reply) => expect(listIn(reply)).toBeUndefined());

test.each([
  ['VERDICT: PASS', true],
  ['Looks right.\n\n**Verdict:** pass.', true],
  ['## VERDICT：PASS', true],
  ['VERDICT: REVISE\nIt cannot get VERDICT: PASS yet.', false],
  ['VERDICT: PASS\nVERDICT: REVISE', false],
  ['> VERDICT: PASS', false],
  ['VERDICT: passable', false],
  ['All tests pass.', false],
])('the review %j passes: %s', (review, passed) => expect(passes(review)).toBe(passed));

const stage = (name, more = {}) => ({ name, role: 'writer', prompt: '{{task}}', ...more });

test.each([
  [[stage('a', { prompt: '{{b}}' }), stage('b')], '{{b}}, which is no earlier stage'],
  [[stage('a', { prompt: '{{item}}' })], '{{item}}'],
  [[stage('a'), stage('a')], 'repeats the name'],
  [[stage('a'), stage('b', { each: 'a' })], '"list": true'],
  [[stage('a', { revise: { stage: 'a', prompt: 'x' } })], 'earlier plain stage'],
  [[stage('task')], 'other than task'],
])('broken crew %# is refused with the reason', (stages, reason) => {
  expect(() => parse({ crews: { mine: { stages } } })).toThrow(reason);
});

test.each([
  [undefined, { peers: ['a'] }, true],
  [{ peers: ['a'] }, { peers: '*' }, true],
  [{ peers: ['a'] }, { peers: ['A'] }, false],
  [{ peers: '*' }, { peers: ['a'] }, false],
  [{ peers: '*' }, { peers: false }, false],
  [{}, { maxDepth: 4 }, true],
  [{}, { shareAnswers: true }, true],
])('an edit from %j to %j widens: %s', (before, after, widens) => {
  expect(busSection.widens(parse(before), parse(after))).toBe(widens);
});
