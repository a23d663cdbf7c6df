import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { format } from '../../src/channels/telegram/format.ts';
import { renderParts } from '../../src/channels/telegram/parts.ts';
import { previewOf } from '../../src/channels/telegram/preview.ts';
import { split } from '../../src/channels/telegram/rich-text.ts';
import { texts } from '../../src/channels/telegram/texts.ts';
import { acceptText, pingsOf } from '../support/telegram/rules.ts';

const render = (markdown) => renderParts({ markdown }, texts.en, () => undefined);
const stylesOf = ({ text, entities }) =>
  entities.map((it) => `${it.type}:${text.slice(it.offset, it.offset + it.length)}`);
const ink = (text) => text.replace(/\s/g, '');

describe('formatting for Telegram', () => {
  it('styles only what is marked', () => {
    const rich = format('Set HTTP_POOL_SIZE in load_app_config, _then_ restart.');
    expect(stylesOf(rich)).toEqual(['italic:then']);
  });

  it('lays out headings, lists and quotes', () => {
    const rich = format('# Plan\n\n1. one\n   - inner\n2. two\n   ```sh\n   ls\n   ```\n\n- [x] done\n\n> a\n> > b');
    expect(rich.text).toBe('Plan\n\n1. one\n   ◦ inner\n2. two\nls\n\n☑ done\n\na\n\nb');
    expect(stylesOf(rich)).toEqual(['bold:Plan', 'pre:ls', 'blockquote:a\n\nb']);
  });

  it('links what Telegram can open, and spells out the rest', () => {
    const rich = format(
      '[`docs`](https://example.org/a) [app](http://localhost:3000) [a.ts](/src/a.ts) ![chart](https://example.org/c.png)',
    );
    expect(rich.text).toBe('docs app (http://localhost:3000) a.ts (/src/a.ts) chart');
    expect(stylesOf(rich)).toEqual(['text_link:docs', 'text_link:chart']);
  });

  it('aligns a narrow table, counting wide characters twice', () => {
    const rich = format('| Service | State | Owner |\n|---|---|--:|\n| api | up | core |\n| 队列 | down | infra |');
    expect(stylesOf(rich)).toEqual([
      'pre:Service  State  Owner\n───────  ─────  ─────\napi      up      core\n队列     down   infra',
    ]);
  });

  it('turns a wide table into labelled entries', () => {
    const note = 'Restarted twice during the night shift';
    const rich = format(`| Service | Note |\n|---|---|\n| api | ${note} |\n| db | \`ok\` |`);
    expect(rich.text).toBe(`Service: api\nNote: ${note}\n\nService: db\nNote: ok`);
    expect(stylesOf(rich)).toEqual(['bold:Service: api', 'bold:Service: db', 'code:ok']);
  });

  it('does not repeat a huge heading for every row', () => {
    const source = `| ${'h'.repeat(5000)} |\n|-|\n${'| x |\n'.repeat(2000)}`;
    expect(format(source).text.length).toBeLessThan(source.length * 2);
  });

  it('keeps code that fits in one message in one', () => {
    const code = 'let a = 1;\n'.repeat(200).trim();
    const parts = render(`${'word '.repeat(600)}\n\n\`\`\`\n${code}\n\`\`\``);
    expect(parts.map(stylesOf)).toEqual([[], [`pre:${code}`]]);
  });

  it('starts a new message before Telegram would drop styles', () => {
    const parts = render('**b** '.repeat(250));
    expect(parts.flatMap((part) => acceptText(part.text, part.entities).entities)).toHaveLength(250);
  });

  it.each(['👨‍👩‍👧', '🇩🇪', 'e\u0301', '𠮷'])('never cuts %s apart', (character) => {
    const pieces = split({ text: `a${character.repeat(100)}`, entities: [] }, 50).map((piece) => piece.text);
    expect(pieces.join('')).toBe(`a${character.repeat(100)}`);
    for (const piece of pieces) expect(piece.replaceAll(character, '')).toMatch(/^a?$/);
  });

  it('shows something for an answer that is empty or only marks', () => {
    expect(['', ' \n', '#'].map((markdown) => render(markdown)[0].text)).toEqual(['…', '…', '#']);
  });

  const piece = fc.constantFrom(
    ...['**', '_', '`', '~~', '\n', '\n\n', '\n```\n', '\n> ', '\n- ', '\n# ', ' ', '    ', '|', '\n|a|b|\n|-|-|\n'],
    ...[
      'word',
      '你好。',
      '😀',
      '\ud83d',
      '@someone',
      '@',
      '[x](https://example.org)',
      '[y](tg://user?id=1)',
      '[',
      '](z)',
    ],
  );
  const run = fc
    .tuple(piece, piece, fc.constantFrom(1, 1, 1, 2, 150, 900))
    .map(([a, b, times]) => (a + b).repeat(times));
  const answer = fc.array(run, { maxLength: 12 }).map((runs) => `start ${runs.join('')}`);

  it('turns any answer into parts that Telegram accepts, with nothing lost and nobody pinged', () => {
    fc.assert(
      fc.property(answer, (markdown) => {
        const shown = render(markdown).map((part) => acceptText(part.text, part.entities));
        expect(ink(shown.map((it) => it.text).join(''))).toBe(ink(format(markdown).text));
        expect(shown.flatMap(pingsOf)).toEqual([]);
      }),
      { seed: 11, numRuns: 300 },
    );
  });

  it('turns any state into one preview that Telegram accepts', () => {
    fc.assert(
      fc.property(answer, run, (markdown, title) => {
        const many = Array(30).fill({ title, status: 'running' });
        const { text, entities } = previewOf({ markdown, thinking: title, activity: many, plan: many });
        expect(pingsOf(acceptText(text, entities))).toEqual([]);
      }),
      { seed: 12, numRuns: 200 },
    );
  });
});
