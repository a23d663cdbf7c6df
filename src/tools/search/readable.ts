import { runInNewContext } from 'node:vm';
import { DomUtils, ElementType, parseDocument } from 'htmlparser2';
import { codeBlock, codeSpan, excerpt } from '../../core/markdown-text.ts';
import { TooLarge } from './http.ts';
import { webUrl } from './sources.ts';

/** Written out here because a ready-made converter took quadratic time: seconds for one long article. */

type Node = ReturnType<typeof parseDocument>['children'][number];
type Element = Extract<Node, { attribs: unknown }>;

const { findOne, getElementsByTagName, isTag, textContent } = DomUtils;

const TIME_LIMIT_MS = 3000;
const CLUTTER = /^(title|script|style|noscript|template|svg|iframe|nav|aside|footer|dialog|button|select)$/;
const BLOCK = /^(p|div|section|article|main|header|figure|figcaption|caption|dl|dt|dd|details|summary|form|hr|tr|td)$/;

const isClutter = ({ name, attribs }: Element) =>
  CLUTTER.test(name) || 'hidden' in attribs || attribs['aria-hidden'] === 'true' || attribs.role === 'navigation';

const firstOf = (name: string, nodes: Node[]) => findOne((element) => element.name === name, nodes);

const block = (text: string) => (text.trim() ? `\n\n${text.trim()}\n\n` : '');
const oneLine = (text: string) => text.replace(/\s+/g, ' ').trim();

/** Marks hug the words, and the spaces around them stay outside. */
const marked = (text: string, open: string, close = open) =>
  text.trim() && `${/^\s/.test(text) ? ' ' : ''}${open}${oneLine(text)}${close}${text.at(-1)?.trim() ? '' : ' '}`;

/** Where two pieces meet, the wider of their gaps counts: a blank line, a line break or a space. */
function joined(pieces: string[]): string {
  let text = '';
  let gap = '';
  const wider = (a: string, b: string) => (b.length > a.length || (b === '\n' && a === ' ') ? b : a);
  for (const piece of pieces) {
    const words = piece.trim();
    gap = wider(gap, piece.slice(0, piece.length - piece.trimStart().length));
    if (!words) continue;
    text += gap + words;
    gap = piece.slice(piece.trimEnd().length);
  }
  return text + gap;
}

const within = ({ children }: { children: Node[] }, base: URL) =>
  joined(children.map((node) => markdownOf(node, base)));

function tableOf(table: Element, base: URL): string {
  const cell = (element: Element) => oneLine(within(element, base)).replaceAll('|', '\\|');
  const [head = [], ...body] = getElementsByTagName('tr', table).map((row) => row.children.filter(isTag).map(cell));
  const width = body.reduce((widest, row) => Math.max(widest, row.length), head.length);
  const rows = [Array.from({ length: width }, (_, i) => head[i] ?? ''), Array(width).fill('---'), ...body];
  return width ? block(rows.map((row) => `| ${row.join(' | ')} |`).join('\n')) : '';
}

function markdownOf(node: Node, base: URL): string {
  if (node.type === ElementType.Text) return node.data.replace(/\s+/g, ' ');
  if (!isTag(node) || isClutter(node)) return '';
  const { name: tag, attribs, children, parent } = node;
  const address = (name: string) => attribs[name] && webUrl(attribs[name], base)?.href;
  switch (tag) {
    case 'br':
      return '\n';
    case 'pre': {
      const language = /\blanguage-([\w+#-]+)/.exec(
        `${attribs.class} ${firstOf('code', children)?.attribs.class}`,
      )?.[1];
      return block(codeBlock(textContent(node).replace(/^\n/, '').trimEnd(), language));
    }
    case 'code':
      return textContent(node).trim() && codeSpan(textContent(node).trim());
    case 'img': {
      const [alt, source] = [oneLine(attribs.alt ?? ''), address('src')];
      return alt && source ? `![${alt}](${source})` : alt;
    }
    case 'table':
      // One that holds another lays out the page, and is not data.
      if (!firstOf('table', children)) return tableOf(node, base);
  }
  const text = within(node, base);
  const href = tag === 'a' && address('href');
  if (href) return marked(text, '[', `](${href})`);
  if (/^h[1-6]$/.test(tag)) return block(marked(text, `${'#'.repeat(Number(tag[1]))} `, ''));
  if (tag === 'b' || tag === 'strong') return marked(text, '**');
  if (tag === 'i' || tag === 'em') return marked(text, '*');
  if (tag === 'del' || tag === 's') return marked(text, '~~');
  if (tag === 'blockquote') return block(text.trim().replace(/^/gm, '> '));
  if (tag === 'li' && text.trim()) {
    const marker = parent && isTag(parent) && parent.name === 'ol' ? '1. ' : '- ';
    return `\n${marker}${text.trim().replace(/\n(?=.)/g, `\n${' '.repeat(marker.length)}`)}\n`;
  }
  return BLOCK.test(tag) || tag === 'ul' || tag === 'ol' ? block(text) : text;
}

function convert(html: string, url: URL): { title: string; content: string } {
  const root = parseDocument(html);
  const title = excerpt(textContent(firstOf('title', root.children) ?? []), 200);
  const base = webUrl(firstOf('base', root.children)?.attribs.href ?? '', url) ?? url;
  const articles = getElementsByTagName('article', root);
  const main =
    findOne(({ name, attribs }) => name === 'main' || attribs.role === 'main', root.children) ??
    (articles.length === 1 ? articles[0] : undefined);
  return { title, content: (main && within(main, base).trim()) || within(root, base).trim() };
}

/** A page's main text as Markdown for a model to read, with absolute links. */
export function readable(html: string, url: URL): ReturnType<typeof convert> {
  try {
    // Deep nesting makes the parser slow, and only this kind of time limit stops synchronous work.
    return runInNewContext('work()', { work: () => convert(html, url) }, { timeout: TIME_LIMIT_MS });
  } catch (cause) {
    throw new TooLarge(undefined, { cause });
  }
}
