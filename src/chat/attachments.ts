import { createWriteStream } from 'node:fs';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Bot } from '../tools/bot.ts';
import type { Draft } from '../turns/hooks.ts';
import type { Turn } from '../turns/turn.ts';

/** Fetches what a turn's messages still lack: quoted text, and files, which land in the workspace. */
export function attachDownloads(bot: Bot): void {
  const fetchAll = async (turn: Turn, draft: Draft) => {
    const channel = bot.channels.get(turn.conversation.channel);
    const folder = join(draft.cwd, '.farhand', 'inbox');
    for (const [index, piece] of draft.pieces.entries()) {
      if (piece.message.partial && channel?.expand) piece.message = await channel.expand(piece.message, turn.signal);
      const attachments = [...(piece.message.quote?.attachments ?? []), ...piece.message.attachments];
      for (const [n, attachment] of channel ? attachments.entries() : []) {
        await mkdir(folder, { recursive: true });
        await writeFile(join(folder, '..', '.gitignore'), '*\n');
        const path = join(folder, `${turn.id}-${index}-${n}-${basename(attachment.name)}`);
        if (channel) await pipeline(await channel.download(attachment, turn.signal), createWriteStream(path));
        piece.files.push({ kind: attachment.kind, path, mime: attachment.mime, size: (await stat(path)).size });
      }
    }
  };
  bot.hooks.prepare.push((turn, draft) =>
    draft.pieces.some(
      ({ message }) => message.partial || message.attachments.length || message.quote?.attachments?.length,
    )
      ? fetchAll(turn, draft)
      : undefined,
  );
}
