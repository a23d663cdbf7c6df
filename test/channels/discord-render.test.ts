import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { componentsOf } from '../../src/channels/discord/buttons.ts';
import { render, renderPreview, withNote } from '../../src/channels/discord/render.ts';
import { codeBlock, escapeMarkdown } from '../../src/core/markdown-text.ts';
import { readMarkup } from '../support/discord/markup.ts';
import { checkMessage } from '../support/discord/rules.ts';

const contents = (markdown) => render({ markdown }, 'en').map(({ content }) => content);
const read = (markdown) => contents(markdown).map(readMarkup);
const squeezed = (text) => text.replace(/\s/g, '');
const SEEDED = { seed: 7, numRuns: 50 };

const textOf = (pieces) =>
  fc
    .array(fc.tuple(fc.constantFrom(...pieces), fc.oneof({ weight: 12, arbitrary: fc.constant(1) }, fc.nat(300))), {
      maxLength: 60,
      size: 'max',
    })
    .map((runs) => runs.map(([piece, times]) => piece.repeat(times)).join(''));
const PROSE = [
  'a',
  'word ',
  '字',
  '👨‍👩‍👧',
  '*',
  '_',
  '~~',
  '||',
  '`',
  '\\',
  '<@1>',
  '[x]',
  '\n',
  '\n# ',
  '\n> ',
  '\n- ',
  '\n-# ',
];
const MARKDOWN = [
  ...PROSE,
  '**b** ',
  '> ',
  '100000. ',
  '\u0301',
  '\n```\n',
  '\n\n',
  '[l](https://example.org/a_b) ',
  '\n|a|b|\n|-|-|\n|1|2|\n',
  '\n1. ',
];

describe('Markdown in Discord’s dialect', () => {
  it.each([
    ['**bold** _italic_ ~~gone~~ `a_b`', '**bold** *italic* ~~gone~~ `a_b`'],
    ['__bold, not underlined__', '**bold, not underlined**'],
    ['**a**_b_', '**a**\u200b*b*'],
    ['a || b || c', 'a \\|\\| b \\|\\| c'],
    ['# One\n#### Four', '# One\n\n**Four**'],
    ['- a\n  - b\n- [x] c', '- a\n  - b\n- ☑ c'],
    ['> a\n> > b', '> a\n\n> b'],
    ['[docs](https://example.org/a_b)', '[docs](<https://example.org/a_b>)'],
    ['https://example.org/a_b', '<https://example.org/a_b>'],
    ['[a_b](https://example.org)', 'a\\_b (<https://example.org>)'],
    ['[main.ts](src/main.ts)', 'main.ts (src/main.ts)'],
    ['![chart](https://example.org/c.png)', '[chart](<https://example.org/c.png>)'],
    ['| Service | State |\n|-|-|\n| api | up |', '- **Service:** api\n  **State:** up'],
  ])('writes %j as %j', (markdown, expected) => expect(contents(markdown)).toEqual([expected]));

  it('keeps a fence inside code from closing the block', () => {
    const code = 'before\n```js\ninner\n```\nafter';
    expect(read(codeBlock(code))).toEqual([{ text: code, code: [code] }]);
  });

  it('closes a style at the end of a part and opens it in the next', () => {
    const parts = contents(`**${'word '.repeat(900)}end**`);
    expect(parts.length).toBe(3);
    for (const part of parts) expect(part).toMatch(/^\*\*[a-z ]+\*\*$/);
  });

  it('never cuts inside a character', () => {
    for (const { text } of read('👨‍👩‍👧'.repeat(700))) expect(text).toMatch(/^(👨‍👩‍👧)+$/u);
  });

  it('shows any prose as it was written', () => {
    const property = fc.property(textOf(PROSE), (text) => {
      const markdown = escapeMarkdown(`x${text}`);
      expect(
        squeezed(
          read(markdown)
            .map((part) => part.text)
            .join(''),
        ),
      ).toBe(squeezed(`x${text}`));
    });
    fc.assert(property, SEEDED);
  });

  it('keeps any code as code', () => {
    const property = fc.property(textOf(PROSE), (code) => {
      expect(
        squeezed(
          read(codeBlock(code))
            .flatMap((part) => part.code)
            .join(''),
        ),
      ).toBe(squeezed(code));
    });
    fc.assert(property, SEEDED);
  });

  it('makes only messages and previews that Discord accepts', () => {
    const property = fc.property(textOf(MARKDOWN), textOf(PROSE), (markdown, title) => {
      for (const content of contents(markdown)) {
        expect(content.length).toBeLessThanOrEqual(1900);
        checkMessage({ content: withNote(content, 'Sent again') });
      }
      const steps = Array(9).fill({ title, status: 'running' });
      checkMessage({ content: renderPreview({ markdown, thinking: title, activity: steps, plan: steps }, 'en') });
    });
    fc.assert(property, SEEDED);
  });

  it('lists the buttons that do not fit as what to type', () => {
    const buttons = Array.from({ length: 27 }, (_, index) => [
      { label: `Pick ${index}`.padEnd(90, '!'), data: 'same', typed: `/pick ${index}` },
    ]);
    const [part] = render({ markdown: 'Which?', buttons }, 'en');
    const components = componentsOf(part.buttons);
    checkMessage({ content: part.content, components });
    expect(components.flatMap((row) => row.components)).toHaveLength(25);
    expect(part.content.match(/\/pick \d+/g)).toEqual(['/pick 25', '/pick 26']);
  });
});
