import { setImmediate as nextTurn } from 'node:timers/promises';
import { DomHandler, DomUtils, ElementType, Parser } from 'htmlparser2';
import { TooLarge } from '../../core/bytes.ts';
import { codeBlock, codeSpan, excerpt } from '../../core/markdown-text.ts';
import { webUrl } from './sources.ts';

/** Written out here because a ready-made converter took quadratic time: seconds for one long article. */

type Node = DomHandler['root']['children'][number];
type Element = Extract<Node, { attribs: unknown }>;

const { findOne, getElementsByTagName, isTag, textContent } = DomUtils;

/** The parser's cost for each tag grows with the depth. Browsers stop nesting at half of this. */
const MAX_DEPTH = 1024;
const MAX_ELEMENTS = 250_000;
/** Links made absolute, and quotes within quotes, can make the Markdown far longer than the page. */
const MAX_LENGTH = 8_000_000;
const SLICE = { ms: 10, characters: 16_384 };
const CLUTTER = /^(title|script|style|noscript|template|svg|iframe|nav|aside|footer|dialog|button|select)$/;
const BLOCK = /^(p|div|section|article|main|header|figure|figcaption|caption|dl|dt|dd|details|summary|form|hr|tr|td)$/;

const isClutter = ({ name, attribs }: Element) =>
  CLUTTER.test(name) || 'hidden' in attribs || attribs['aria-hidden'] === 'true' || attribs.role === 'navigation';

const firstOf = (name: string, nodes: Node[]) => findOne((element) => element.name === name, nodes);

const block = (text: string) => (text.trim() ? `\n\n${text.trim()}\n\n` : '');
/** Single spaces are not matched, which makes it many times faster on prose. */
const spaced = (text: string) => text.replace(/\s{2,}|[^\S ]/g, ' ');
const oneLine = (text: string) => spaced(text).trim();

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

/** One page's conversion. It runs in slices, so that no page holds up the hub. */
class Conversion {
  private sliceEnds = 0;

  constructor(
    public base: URL,
    private readonly signal: AbortSignal,
  ) {}

  get tired(): boolean {
    return performance.now() > this.sliceEnds;
  }

  async rest(): Promise<void> {
    await nextTurn();
    this.signal.throwIfAborted();
    this.sliceEnds = performance.now() + SLICE.ms;
  }

  async each<Item>(items: Item[], convert: (item: Item) => Promise<string>): Promise<string[]> {
    const pieces: string[] = [];
    let length = 0;
    for (const item of items) {
      const piece = await convert(item);
      length += piece.length;
      if (length > MAX_LENGTH) throw new TooLarge();
      if (this.tired) await this.rest();
      pieces.push(piece);
    }
    return pieces;
  }
}

const within = async ({ children }: { children: Node[] }, page: Conversion): Promise<string> =>
  joined(await page.each(children, (node) => markdownOf(node, page)));

async function tableOf(table: Element, page: Conversion): Promise<string> {
  const cell = async (element: Element) => oneLine(await within(element, page)).replaceAll('|', '\\|');
  const rows = getElementsByTagName('tr', table).map((row) => row.children.filter(isTag));
  const width = rows.reduce((widest, row) => Math.max(widest, row.length), 0);
  if (!width) return block(await within(table, page));
  const [head, ...body] = await page.each(rows, async (row) => `| ${(await page.each(row, cell)).join(' | ')} |`);
  const caption = firstOf('caption', table.children);
  const lines = [head + '  |'.repeat(width - (rows[0]?.length || 1)), `|${' --- |'.repeat(width)}`, ...body];
  return joined([caption ? block(await within(caption, page)) : '', block(lines.join('\n'))]);
}

async function markdownOf(node: Node, page: Conversion): Promise<string> {
  if (node.type === ElementType.Text) return spaced(node.data);
  if (!isTag(node) || isClutter(node)) return '';
  const { name: tag, attribs, children, parent } = node;
  const address = (name: string) => attribs[name] && webUrl(attribs[name], page.base)?.href;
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
      if (!firstOf('table', children)) return tableOf(node, page);
  }
  const text = await within(node, page);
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

class BoundedDom extends DomHandler {
  private elements = 0;

  override onopentag(name: string, attributes: Record<string, string>): void {
    if (this.tagStack.length > MAX_DEPTH || ++this.elements > MAX_ELEMENTS) throw new TooLarge();
    super.onopentag(name, attributes);
  }
}

async function parse(html: string, page: Conversion): Promise<DomHandler['root']> {
  const dom = new BoundedDom();
  const parser = new Parser(dom);
  for (let from = 0; from < html.length; from += SLICE.characters) {
    parser.write(html.slice(from, from + SLICE.characters));
    if (page.tired) await page.rest();
  }
  parser.end();
  return dom.root;
}

/** A page's main text as Markdown for a model to read, with absolute links. */
export async function readable(html: string, url: URL, signal: AbortSignal) {
  const page = new Conversion(url, signal);
  const root = await parse(html, page);
  const title = excerpt(textContent(firstOf('title', root.children) ?? []), 200);
  page.base = webUrl(firstOf('base', root.children)?.attribs.href ?? '', url) ?? url;
  const articles = getElementsByTagName('article', root);
  const main =
    findOne(({ name, attribs }) => name === 'main' || attribs.role === 'main', root.children) ??
    (articles.length === 1 ? articles[0] : undefined);
  return { title, content: (main && (await within(main, page)).trim()) || (await within(root, page)).trim() };
}
