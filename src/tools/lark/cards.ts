import { cardWords } from '../../channels/lark/content.ts';
import { buttonsOf, type CustomCard } from '../../channels/lark/custom-card.ts';
import { FarhandError } from '../../core/errors.ts';
import { escapeMarkdown, excerpt } from '../../core/markdown-text.ts';
import { type Button, inRows, type Message } from '../../turns/outbox/message.ts';
import type { ToolContext } from '../capability.ts';
import type { Choice } from './tools.ts';

/** About what a button shows on a phone. */
const LABEL_LENGTH = 24;
const CARD_BYTES = 25_000;

/** The mark sets a model's buttons apart from an approval's. */
const asButton = (shown: string, { label, value = label }: Choice): Button => ({ label: `› ${shown}`, say: value });

/** Options too long for a button are listed above, and picked by number. */
function withOptions({ caller }: ToolContext, markdown: string, given: Choice[]): Message {
  // A press speaks with the presser's rights, so a user's turn may put no unseen words behind a label.
  const options = caller.role === 'owner' ? given : given.map((option) => ({ ...option, value: undefined }));
  const listed = options.some(({ label, description }) => description || label.length > LABEL_LENGTH);
  const buttons = options.map((option, at) =>
    asButton(listed ? `${at + 1}. ${excerpt(option.label, LABEL_LENGTH - 4)}` : option.label, option),
  );
  const lines = options.map(
    ({ label, description }, at) =>
      `${at + 1}. **${escapeMarkdown(label)}**${description ? ` — ${escapeMarkdown(description)}` : ''}`,
  );
  return {
    markdown: listed ? `${markdown}\n\n${lines.join('\n')}` : markdown,
    buttons: inRows(buttons, listed ? 1 : 3),
  };
}

function asCustomCard(larkCard: Record<string, unknown>): Message {
  if (!Array.isArray(Object(larkCard.body).elements)) {
    throw new FarhandError('invalid_input', 'card must be Card JSON 2.0, with body.elements.');
  }
  if (Buffer.byteLength(JSON.stringify(larkCard)) > CARD_BYTES) {
    throw new FarhandError('over_limit', 'card must be under 25 KB. Split it into several.');
  }
  const buttons = buttonsOf(larkCard).map((button) => [asButton(button.label, button)]);
  const native: CustomCard = { larkCard };
  // The words are what shows in other chats, if the card is refused, and once a button has been pressed.
  return { markdown: cardWords(larkCard).join('\n\n'), buttons, native };
}

async function deliver({ bot, caller: { seat, turn } }: ToolContext, message: Message) {
  bot.requireHub();
  const { outbox } = seat.bot;
  const id = outbox.post(seat.conversation, message, { turn: seat.bot === bot ? turn?.id : undefined });
  const receipt = await outbox.receipt(id);
  if (receipt.status === 'failed') throw new FarhandError('failed', `The card was not delivered: ${receipt.reason}`);
  if (turn) turn.spoke = true;
  return receipt;
}

export const postChoice = (context: ToolContext, { prompt, options }: { prompt: string; options: Choice[] }) =>
  deliver(context, withOptions(context, prompt, options));

export function postCard(
  context: ToolContext,
  { title, body, actions, card }: { title?: string; body?: string; actions?: Choice[]; card?: Record<string, unknown> },
) {
  if (card ? title || body || actions : !title && !body) {
    throw new FarhandError('invalid_input', 'Give either card, or a title or body with any actions.');
  }
  const markdown = [title && `**${escapeMarkdown(title)}**`, body].filter(Boolean).join('\n\n');
  return deliver(context, card ? asCustomCard(card) : withOptions(context, markdown, actions ?? []));
}
