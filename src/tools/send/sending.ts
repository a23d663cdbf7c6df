import { basename } from 'node:path';
import * as z from 'zod';
import { FarhandError } from '../../core/errors.ts';
import type { MediaKind } from '../../core/inbound.ts';
import type { Message } from '../../turns/outbox/message.ts';
import type { FileSource } from '../../turns/outbox/staging.ts';
import type { ToolContext } from '../capability.ts';
import { authorizeFile } from '../files.ts';
import { texts } from './texts.ts';

const MAX_FILE_BYTES = 2 * 1024 ** 3;

export const receiptSchema = z.object({
  status: z.enum(['delivered', 'queued', 'failed']),
  name: z.string().optional(),
  bytes: z.number().optional(),
  reason: z.string().optional(),
});
export type SendReceipt = z.output<typeof receiptSchema>;

/** Everything that can be refused is refused here, before anything is sent. */
export async function sourceOf(
  context: ToolContext,
  kind: MediaKind,
  given: string,
  content?: string,
): Promise<FileSource> {
  const t = texts[context.locale];
  const name = basename(given);
  context.bot.requireHub();
  const file =
    content === undefined ? await authorizeFile(context, `send_${kind}`, given) : { content, size: content.length };
  if (!file.size) throw new FarhandError('invalid_input', t.empty(name));
  if (file.size > MAX_FILE_BYTES) throw new FarhandError('over_limit', t.tooBig(name));
  return { kind, name, ...file };
}

/** Posts to where the caller's person is, and waits for the platform's word. */
export async function send(
  { bot, caller }: ToolContext,
  message: Message,
  source?: FileSource,
): Promise<{ receipt: Promise<SendReceipt> }> {
  const { seat, turn } = caller;
  const { outbox } = seat.bot;
  bot.requireHub();
  const file = source && (await outbox.stage(source));
  const id = outbox.post(seat.conversation, { ...message, file }, { turn: seat.bot === bot ? turn?.id : undefined });
  const receipt = outbox.receipt(id).then((outcome) => {
    if (turn && outcome.status !== 'failed') turn.spoke = true;
    return { ...outcome, name: file?.name, bytes: file?.size };
  });
  return { receipt };
}

/** A single send that failed is an error, so that no model takes it for a success. */
export async function sendOne(context: ToolContext, message: Message, source?: FileSource): Promise<SendReceipt> {
  const t = texts[context.locale];
  const receipt = await (await send(context, message, source)).receipt;
  if (receipt.status === 'failed')
    throw new FarhandError('failed', t.notDelivered(receipt.name ?? t.message, receipt.reason ?? ''));
  return receipt;
}
