import { FarhandError } from '../../core/errors.ts';
import type { Outbound, OutboundButton, OutboundFile } from '../../core/outbound.ts';
import { activityElement, buttonRow, type Card, card, markdownElement, mentionsElement } from './cards.ts';
import { bindButtons, isCustomCard } from './custom-card.ts';
import { parseForCard } from './markup.ts';
import { paginate, wireBytes } from './split.ts';
import type { Words } from './texts.ts';

const FILE_MEGABYTES = 30;
/** Of 30 KB, leaving room for a resend note and the request around the card. */
const CARD_BYTES = 28_500;
const MOST_MENTIONS = 50;

/** A message without markup. */
export interface Plain {
  text: string;
  mentions: string[];
  /** For each button, its label and what to type instead. */
  choices: [label: string, typed: string][];
}

export type Part =
  | { kind: 'card'; card: Card; plain: Plain; replyTo?: string }
  | { kind: 'text'; plain: Plain; replyTo?: string }
  | { kind: 'file'; file: OutboundFile; replyTo?: string };

function filePart(file: OutboundFile, words: Words): Part {
  if (file.size === 0) throw new FarhandError('invalid_input', words.fileEmpty(file.name));
  if (file.size > FILE_MEGABYTES * 2 ** 20) {
    throw new FarhandError('over_limit', words.fileTooBig(file.name, FILE_MEGABYTES));
  }
  return { kind: 'file', file };
}

const choicesOf = (buttons: OutboundButton[]): Plain['choices'] => buttons.map(({ label, typed }) => [label, typed]);

function cardParts(message: Outbound, words: Words): Part[] {
  const rows = (message.buttons ?? []).filter((row) => row.length > 0);
  const mentions = (message.mentions ?? []).filter((id) => /^ou_\w+$/.test(id)).slice(0, MOST_MENTIONS);
  const pages = paginate(parseForCard(message.markdown).children);
  if (isCustomCard(message.native)) {
    const plain = { text: pages.map((page) => page.plain).join('\n\n'), mentions, choices: choicesOf(rows.flat()) };
    return [{ kind: 'card', card: bindButtons(message.native, rows.flat()), plain }];
  }

  const partOf = (text: string, elements: Card['body']['elements']) => ({
    kind: 'card' as const,
    card: card(elements, text),
    plain: { text, mentions: [], choices: [] } as Plain,
  });
  const parts = pages.map((page) => partOf(page.plain, [markdownElement(page.markdown)]));
  if (parts.length === 0 && message.file && rows.length + mentions.length === 0) return [];
  const first = parts[0] ?? partOf('…', [markdownElement('…')]);
  parts[0] = first;
  if (mentions.length > 0) {
    first.card.body.elements.unshift(mentionsElement(mentions));
    first.plain.mentions = mentions;
  }

  let last = parts.at(-1) ?? first;
  if (message.activity?.length) last.card.body.elements.push(activityElement(message.activity, words));
  const buttons = rows.map(buttonRow);
  if (buttons.length > 0 && wireBytes(last.card) + wireBytes(buttons) > CARD_BYTES) {
    last = partOf('…', []);
    parts.push(last);
  }
  last.card.body.elements.push(...buttons);
  last.plain.choices = choicesOf(rows.flat());
  return parts;
}

/** Lark has no captions, so a file's words follow it as a message of their own. */
export function render(message: Outbound, words: Words): Part[] {
  const parts = [...(message.file ? [filePart(message.file, words)] : []), ...cardParts(message, words)];
  if (parts[0] && message.replyTo) parts[0].replyTo = message.replyTo;
  return parts;
}
