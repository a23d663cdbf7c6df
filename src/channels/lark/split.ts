import type { RootContent } from 'mdast';
import { countTables, toCardMarkdown, toPlainText } from './markup.ts';

/** Of a card's 30 KB. The rest is for activity, buttons, mentions and a resend note. */
const CARD_TEXT_BYTES = 20_000;
/** Five are documented, but four have been seen to fail. */
const CARD_TABLES = 3;

export interface Page {
  markdown: string;
  plain: string;
}

/** The size on the wire, where content is JSON inside JSON. */
export const wireBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(JSON.stringify(value)));

/** Cuts near the middle: at a line's end if there is one, else after a space, and never inside a character. */
function halveText(value: string): [string, string] {
  const middle = value.length >> 1;
  const line = value.lastIndexOf('\n', middle);
  if (line > middle / 2) return [value.slice(0, line), value.slice(line + 1)];
  const space = value.lastIndexOf(' ', middle) + 1;
  const cut = space > middle / 2 ? space : middle + (/[\udc00-\udfff]/.test(value.charAt(middle)) ? 1 : 0);
  return [value.slice(0, cut), value.slice(cut)];
}

export const splitText = (value: string, maxBytes: number): string[] =>
  wireBytes(value) <= maxBytes ? [value] : halveText(value).flatMap((half) => splitText(half, maxBytes));

/** Two nodes of the same kind that hold this one's content between them, if it has enough to share out. */
function halve(node: RootContent): RootContent[] | undefined {
  if ('value' in node)
    return node.value.length > 2 ? halveText(node.value).map((value) => ({ ...node, value })) : undefined;
  if (!('children' in node)) return undefined;
  const withChildren = (children: RootContent[], more = {}) => ({ ...node, ...more, children }) as RootContent;
  // Each half of a table repeats its header.
  const head = node.type === 'table' ? node.children.slice(0, 1) : [];
  const body = node.children.slice(head.length);
  const [only] = body;
  if (!only || (head.length > 0 && body.length === 1)) return undefined;
  if (body.length === 1) return halve(only)?.map((half) => withChildren([half]));
  const middle = body.length >> 1;
  const numbering = node.type === 'list' ? { start: (node.start ?? 1) + middle } : {};
  return [withChildren([...head, ...body.slice(0, middle)]), withChildren([...head, ...body.slice(middle)], numbering)];
}

interface Piece extends Page {
  bytes: number;
  tables: number;
  /** It carries on the piece before it, and would read as a new block beside it. */
  continued: boolean;
}

function toPieces(node: RootContent, continued: boolean): Piece[] {
  const markdown = toCardMarkdown({ type: 'root', children: [node] });
  const [bytes, tables] = [wireBytes(markdown), countTables(node)];
  if (bytes <= CARD_TEXT_BYTES && tables <= CARD_TABLES) {
    return [{ markdown, plain: toPlainText(node), bytes, tables, continued }];
  }
  // What cannot be halved, such as one huge table row, goes on as text.
  const pieces = halve(node) ?? [{ type: 'paragraph', children: [{ type: 'text', value: toPlainText(node) }] }];
  return pieces.flatMap((piece, index) => toPieces(piece, continued || index > 0));
}

/** Shares blocks out over cards, cutting only those that no card could hold. */
export function paginate(blocks: RootContent[]): Page[] {
  const pages: Piece[] = [];
  for (const piece of blocks.flatMap((block) => toPieces(block, false))) {
    const last = pages.at(-1);
    const fits = last && last.bytes + piece.bytes <= CARD_TEXT_BYTES && last.tables + piece.tables <= CARD_TABLES;
    if (!fits || piece.continued) {
      pages.push(piece);
      continue;
    }
    last.markdown += `\n\n${piece.markdown}`;
    last.plain += `\n\n${piece.plain}`;
    last.bytes += piece.bytes;
    last.tables += piece.tables;
  }
  return pages.map(({ markdown, plain }) => ({ markdown, plain }));
}
