import type { Nodes, Parents, Root, RootContent } from 'mdast';
import { gfmToMarkdown } from 'mdast-util-gfm';
import { type Options, toMarkdown } from 'mdast-util-to-markdown';
import { parseMarkdown } from '../../core/markdown.ts';

/** Writes a Markdown tree in a card's dialect: CommonMark with tables, in which tags such as `<at>` are live. */

const entity = (character: string) => `&#${character.charCodeAt(0)};`;

const dialect: Options = {
  bullet: '-',
  rule: '-',
  listItemIndent: 'tab',
  resourceLink: true,
  extensions: [gfmToMarkdown({ tablePipeAlign: false })],
  handlers: {
    // Entities are the escapes that Lark documents.
    text: (node, _parent, state, info) =>
      state
        .safe(node.value, info)
        .replace(/\\([!-/:-@[-`{-~])|</g, (whole, escaped?: string) => entity(escaped ?? whole)),
  },
};

export const toCardMarkdown = (node: Nodes): string => toMarkdown(node, dialect).trimEnd();

const text = (value: string): RootContent => ({ type: 'text', value });

function wordsOf(node: Nodes): string {
  if ('children' in node) return node.children.map(wordsOf).join('');
  return 'value' in node ? node.value : '';
}

/** Replaces what a card would refuse or drop: pictures by address, links that are not to the web, check boxes. */
function adapt(node: RootContent): RootContent[] {
  if (node.type === 'break') return [text('\n')];
  if (node.type === 'code') return [{ type: 'code', value: node.value, lang: node.lang?.match(/^[\w+#-]{1,32}/)?.[0] }];
  if (node.type === 'image')
    return adapt({ type: 'link', url: node.url, children: [{ type: 'text', value: node.alt || node.url }] });
  if (!('children' in node)) return [node];

  const children = (node.children as RootContent[]).flatMap(adapt);
  if (node.type === 'link') {
    if (/^https?:\/\/[^\s<>]{1,2000}$/i.test(node.url))
      return [{ type: 'link', url: node.url, children } as RootContent];
    return node.url.endsWith(wordsOf(node)) && wordsOf(node) ? children : [...children, text(` (${node.url})`)];
  }
  if (node.type === 'listItem' && typeof node.checked === 'boolean') {
    const [first] = children;
    if (first?.type === 'paragraph') first.children.unshift({ type: 'text', value: node.checked ? '☑ ' : '☐ ' });
    return [{ ...node, checked: null, children } as RootContent];
  }
  return [{ ...node, children } as RootContent];
}

export const parseForCard = (markdown: string): Root => ({
  type: 'root',
  children: parseMarkdown(markdown.toWellFormed()).children.flatMap(adapt),
});

export const countTables = (node: Nodes): number =>
  node.type === 'table'
    ? 1
    : 'children' in node
      ? node.children.reduce((sum, child) => sum + countTables(child), 0)
      : 0;

const joined = (parent: Parents, separator: string) => parent.children.map(toPlainText).join(separator);

/** The same content for where there is no markup: a refused card, a comment, a meeting's chat. */
export function toPlainText(node: Nodes): string {
  switch (node.type) {
    case 'root':
    case 'blockquote':
      return joined(node, '\n\n');
    case 'list':
      return node.children
        .map((item, index) => {
          const marker = node.ordered ? `${(node.start ?? 1) + index}.` : '•';
          return `${marker} ${joined(item, '\n').replaceAll('\n', '\n   ')}`;
        })
        .join('\n');
    case 'table': {
      const [head = [], ...rows] = node.children.map((row) => row.children.map(toPlainText));
      const labelled = rows.map((row) => row.map((cell, column) => `${head[column] ?? ''}: ${cell}`).join(' · '));
      return labelled.join('\n') || head.join(' · ');
    }
    case 'link':
      return node.url.endsWith(wordsOf(node)) ? node.url : `${joined(node, '')} (${node.url})`;
    case 'thematicBreak':
      return '———';
    default:
      return 'children' in node ? joined(node, '') : wordsOf(node);
  }
}
