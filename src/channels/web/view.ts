import type { Nodes, Parents, Table } from 'mdast';
import { parseMarkdown } from '../../core/markdown.ts';
import type { Entry, EntryView, ViewNode } from './protocol.ts';

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const TAGS: Partial<Record<Nodes['type'], string>> = {
  paragraph: 'p',
  blockquote: 'blockquote',
  emphasis: 'em',
  strong: 'strong',
  delete: 'del',
  break: 'br',
  thematicBreak: 'hr',
};

const element = (tag: string, children: ViewNode[], attributes?: Record<string, string>): ViewNode => ({
  tag,
  attributes,
  children,
});

export function entryView(entry: Entry): EntryView {
  const { text } = entry;
  return { ...entry, body: entry.from === 'bot' ? markdownView(text) : text ? [element('p', [text])] : [] };
}

export const markdownView = (markdown: string): ViewNode[] => inside(parseMarkdown(markdown));

const inside = (parent: Parents): ViewNode[] => parent.children.flatMap(view);

function view(node: Nodes): ViewNode | ViewNode[] {
  switch (node.type) {
    case 'heading':
      // The page's own title is the only h1.
      return element(`h${Math.min(node.depth + 1, 6)}`, inside(node));
    case 'code':
      return element('pre', [node.value], { tabindex: '0' });
    case 'inlineCode':
      return element('code', [node.value]);
    case 'list':
      return node.ordered
        ? element('ol', inside(node), { start: String(node.start ?? 1) })
        : element('ul', inside(node));
    case 'listItem':
      return element(
        'li',
        inside(node),
        typeof node.checked === 'boolean' ? { 'data-done': String(node.checked) } : {},
      );
    case 'table':
      return table(node);
    case 'link':
      return link(node.url, inside(node));
    case 'image':
      return link(node.url, node.alt ? [node.alt] : []);
    default: {
      const children = 'children' in node ? inside(node) : 'value' in node ? [node.value] : [];
      const tag = TAGS[node.type];
      return tag ? element(tag, children) : children;
    }
  }
}

function table({ children: rows, align }: Table): ViewNode {
  const lines = rows.map((row, line) => {
    const cells = row.children.map((cell, column) =>
      element(line ? 'td' : 'th', inside(cell), { class: align?.[column] ?? 'left' }),
    );
    return element('tr', cells);
  });
  return element('div', [element('table', lines)], { class: 'table', tabindex: '0' });
}

/** Any other target, such as a file's path or a script, shows as text beside the label. */
function link(url: string, label: ViewNode[]): ViewNode | ViewNode[] {
  if (SAFE_LINK.test(url)) {
    return element('a', label.length ? label : [url], { href: url, title: url, target: '_blank', rel: 'noreferrer' });
  }
  if (!label.length) return url;
  return url && url !== label[0] ? [...label, ` (${url})`] : label;
}
