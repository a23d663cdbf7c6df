import type { Definition, Nodes, Parents, Table } from 'mdast';
import { parseMarkdown } from '../../core/markdown.ts';
import type { Entry, EntryView, ViewNode } from './protocol.ts';

/** Deeper nesting shows as its text alone, so that no message can exhaust a stack. */
const MAX_DEPTH = 40;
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

export function markdownView(markdown: string): ViewNode[] {
  const root = parseMarkdown(markdown);
  const definitions = new Map<string, Definition>();
  for (const node of descendants(root)) {
    if (node.type === 'definition' && !definitions.has(node.identifier)) definitions.set(node.identifier, node);
  }

  const inside = (parent: Parents, depth: number): ViewNode[] =>
    depth > MAX_DEPTH ? [textOf(parent)] : parent.children.flatMap((child) => view(child, depth + 1));

  function table({ children: rows, align }: Table, depth: number): ViewNode {
    const lines = rows.map((row, line) => {
      const cells = row.children.map((cell, column) =>
        element(line ? 'td' : 'th', inside(cell, depth), { class: align?.[column] ?? 'left' }),
      );
      return element('tr', cells);
    });
    return element('div', [element('table', lines)], { class: 'table', tabindex: '0' });
  }

  function view(node: Nodes, depth: number): ViewNode | ViewNode[] {
    switch (node.type) {
      case 'heading':
        // The page's own title is the only h1.
        return element(`h${Math.min(node.depth + 1, 6)}`, inside(node, depth));
      case 'code':
        return element('pre', [node.value], { tabindex: '0' });
      case 'inlineCode':
        return element('code', [node.value]);
      case 'list':
        return node.ordered
          ? element('ol', inside(node, depth), { start: String(node.start ?? 1) })
          : element('ul', inside(node, depth));
      case 'listItem':
        return element(
          'li',
          inside(node, depth),
          typeof node.checked === 'boolean' ? { 'data-done': String(node.checked) } : undefined,
        );
      case 'table':
        return table(node, depth);
      case 'link':
        return link(node.url, inside(node, depth));
      case 'linkReference':
        return link(definitions.get(node.identifier)?.url ?? '', inside(node, depth));
      case 'image':
        return link(node.url, node.alt ? [node.alt] : []);
      case 'imageReference':
        return link(definitions.get(node.identifier)?.url ?? '', node.alt ? [node.alt] : []);
      case 'footnoteReference':
        return element('sup', [node.label ?? node.identifier]);
      case 'footnoteDefinition':
        return element('aside', [element('sup', [node.label ?? node.identifier]), ...inside(node, depth)]);
      case 'definition':
        return [];
      default: {
        const children = 'children' in node ? inside(node, depth) : 'value' in node ? [node.value] : [];
        const tag = TAGS[node.type];
        return tag ? element(tag, children) : children;
      }
    }
  }

  return inside(root, 0);
}

/** Any other target, such as a file's path or a script, shows as text beside the label. */
function link(url: string, label: ViewNode[]): ViewNode | ViewNode[] {
  if (SAFE_LINK.test(url)) {
    return element('a', label.length ? label : [url], { href: url, title: url, target: '_blank', rel: 'noreferrer' });
  }
  if (!label.length) return url;
  return url && url !== label[0] ? [...label, ` (${url})`] : label;
}

function* descendants(root: Nodes): Generator<Nodes> {
  const waiting = [root];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    yield node;
    if ('children' in node) for (const child of node.children.toReversed()) waiting.push(child);
  }
}

const textOf = (root: Nodes): string =>
  [...descendants(root)].flatMap((node) => ('value' in node ? [node.value] : [])).join(' ');
