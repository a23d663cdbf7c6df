import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseMarkdown } from '../../src/core/markdown.ts';
import { codeBlock, escapeMarkdown } from '../../src/core/markdown-text.ts';

const inline = (markdown) => parseMarkdown(markdown).children[0].children;
const text = (value) => ({ type: 'text', value });
const textOf = (node) => node.value ?? node.alt ?? node.children?.map(textOf).join('') ?? '';
const depthOf = (node) => 1 + (node.children ?? []).reduce((most, child) => Math.max(most, depthOf(child)), 0);
const seeded = { seed: 7, numRuns: 500 };

describe('parseMarkdown', () => {
  it('builds every kind of block', () => {
    const source =
      '## Title\n\n> quote\n\n3. one\n\n4. two\n\n---\n\n- [x] done\n- [ ] open\n- plain\n\n```js title\na\n\n b\n```\n\n| a | b |\n|:-|-:|\n| 1 |';
    const cell = (...children) => ({ type: 'tableCell', children });
    expect(parseMarkdown(source).children).toMatchObject([
      { type: 'heading', depth: 2, children: [text('Title')] },
      { type: 'blockquote', children: [{ type: 'paragraph', children: [text('quote')] }] },
      { type: 'list', ordered: true, start: 3, spread: true, children: [{ type: 'listItem' }, { type: 'listItem' }] },
      { type: 'thematicBreak' },
      {
        type: 'list',
        ordered: false,
        spread: false,
        children: [{ checked: true, children: [{ children: [text('done')] }] }, { checked: false }, { checked: null }],
      },
      { type: 'code', lang: 'js', meta: 'title', value: 'a\n\n b' },
      {
        type: 'table',
        align: ['left', 'right'],
        children: [{ children: [cell(text('a')), cell(text('b'))] }, { children: [cell(text('1')), cell()] }],
      },
    ]);
  });

  it('builds every kind of inline', () => {
    expect(inline('**a**_b_~~c~~`d`[e](/f "g")![h *i*](j)  \n~k~ &amp; l\nm')).toEqual([
      { type: 'strong', children: [text('a')] },
      { type: 'emphasis', children: [text('b')] },
      { type: 'delete', children: [text('c')] },
      { type: 'inlineCode', value: 'd' },
      { type: 'link', url: '/f', title: 'g', children: [text('e')] },
      { type: 'image', url: 'j', title: null, alt: 'h i' },
      { type: 'break' },
      text('~k~ & l\nm'),
    ]);
  });

  it.each(['', '> ', '  '])('loses nothing of a table row with too many pipes, behind "%s"', (margin) => {
    const rows = ['| type | note |', '|-|-|', '| `a | b` | either |', '| c | x || y |', '| d \\| e | f |'];
    const [block] = parseMarkdown(rows.map((row) => margin + row).join('\n')).children;
    const table = block.type === 'table' ? block : block.children[0];
    expect(table.children.map((row) => row.children.map(textOf))).toEqual([
      ['type', 'note'],
      ['a | b', 'either'],
      ['c', 'x || y'],
      ['d | e', 'f'],
    ]);
  });

  it('makes text bold that ends in CJK punctuation', () => {
    expect(inline('**注意：**这里')).toEqual([{ type: 'strong', children: [text('注意：')] }, text('这里')]);
  });

  it.each(['<b>List<Item></b>', '<!-- note -->', '[ERROR]: timeout', '[^1]: note', 'load_app_config', '"a" -- (c)...'])(
    'leaves %s as text',
    (source) => expect(inline(source)).toEqual([text(source)]),
  );

  it.each([
    ['See https://example.org/pkg/__init__.py.', 'https://example.org/pkg/__init__.py'],
    ['(https://example.org/a_(b))', 'https://example.org/a_(b)'],
    ['见https://example.org/文档，好', 'https://example.org/文档'],
    ['打开http://localhost:3000查看', 'http://localhost:3000'],
    ['at https://example.org/a\\_b?c=1\\&d=2', 'https://example.org/a_b?c=1&d=2'],
  ])('links the bare address in %s', (source, url) => {
    expect(inline(source)[1]).toMatchObject({ type: 'link', url, children: [text(url)] });
  });

  it('ends an address where the style around it ends', () => {
    expect(inline('**https://example.org/a**b')).toMatchObject([
      { type: 'strong', children: [{ type: 'link' }] },
      text('b'),
    ]);
  });

  it.each([
    ['quotes', `${'>'.repeat(50_000)} core`],
    ['lists', `${'- '.repeat(25_000)}core`],
    ['emphasis', `${'*a **a '.repeat(5000)}core${' a** a*'.repeat(5000)}`],
    ['images', `${'!['.repeat(10_000)}core${'](a)'.repeat(10_000)}`],
  ])('keeps the tree shallow and the words whole under deeply nested %s', (_name, source) => {
    const tree = parseMarkdown(`${source}\n\nafter`);
    expect(depthOf(tree)).toBeLessThan(50);
    expect(textOf(tree)).toMatch(/core.*after$/s);
  });

  it('gives back escaped text and fenced code as written', () => {
    const marks = fc.constantFrom(...'*_`[]()<>|~&#!\\:/-+=.1a你', 'https://a.b/', '&amp;', ' x');
    fc.assert(
      fc.property(fc.array(marks, { minLength: 1, maxLength: 30 }), (pieces) => {
        const written = pieces.join('').trim();
        expect(textOf(parseMarkdown(escapeMarkdown(written)))).toBe(written);
        expect(parseMarkdown(codeBlock(written)).children).toMatchObject([{ type: 'code', value: written }]);
      }),
      seeded,
    );
  });
});
