import type { InboundMessage } from '../core/inbound.ts';
import type { Bot } from '../tools/bot.ts';

const lacksSomething = ({ partial, attachments, quote }: InboundMessage) =>
  partial || attachments.length || quote?.attachments?.length;

/** Fetches what a turn's messages still lack: quoted text, and files, which land in the workspace. */
export function attachDownloads(bot: Bot): void {
  bot.hooks.prepare.push((turn, draft) =>
    draft.pieces.some(({ message }) => lacksSomething(message))
      ? import('./attachments/complete.ts').then(({ completeDraft }) => completeDraft(bot, turn, draft))
      : undefined,
  );
}
