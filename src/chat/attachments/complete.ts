import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { FarhandError } from '../../core/errors.ts';
import { UniqueNames } from '../../core/file-names.ts';
import type { Attachment } from '../../core/inbound.ts';
import { codeSpan, excerpt } from '../../core/markdown-text.ts';
import type { Bot } from '../../tools/bot.ts';
import { newInboxFolder } from '../../tools/inbox.ts';
import { feedsShell, reasonOf, tell, warn } from '../../tools/media/telling.ts';
import type { Draft, Piece } from '../../turns/hooks.ts';
import type { Turn } from '../../turns/turn.ts';
import { download } from './download.ts';
import { type Identity, identify } from './identify.ts';
import { texts } from './texts.ts';

const AT_ONCE = 4;
/** A download that is over by then is not worth a call to the platform. */
const SHOW_AFTER_MS = 1000;

interface Wanted {
  piece: Piece;
  attachment: Attachment;
  quoted: boolean;
  outcome?: (Identity & { path: string; size: number }) | { reason: string };
}

/** What cannot be fetched is reported to the person and to the engine, and the turn goes on without it. */
export async function completeDraft(bot: Bot, turn: Turn, draft: Draft): Promise<void> {
  await Promise.all(draft.pieces.map((piece) => expand(bot, turn, piece)));
  const wanted = draft.pieces.flatMap((piece): Wanted[] => [
    ...(piece.message.quote?.attachments ?? []).map((attachment) => ({ piece, attachment, quoted: true })),
    ...piece.message.attachments.map((attachment) => ({ piece, attachment, quoted: false })),
  ]);
  if (!wanted.length) return;

  const folder = newInboxFolder(bot, draft.cwd);
  const waiting = wanted.entries();
  const work = async () => {
    for (const [index, item] of waiting) item.outcome = await fetchOne(bot, turn, item.attachment, folder, index);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  // Named only now, so that the names follow the messages' order and not the downloads'.
  const names = new UniqueNames();
  for (const { piece, attachment, quoted, outcome } of wanted) {
    if (outcome && 'reason' in outcome) {
      const name = excerpt(attachment.name, 100);
      piece.notes.push(`[The attachment ${JSON.stringify(name)} could not be fetched: ${outcome.reason}]`);
      warn(bot, turn, piece, texts[bot.locale].notFetched(name, outcome.reason));
    } else if (outcome) {
      const { kind, mime, size, flaw } = outcome;
      const name = names.claim(outcome.name);
      const path = join(await folder, name);
      await rename(outcome.path, path);
      piece.files.push({ kind, path, mime, size });
      if (quoted) piece.notes.push(`[${name} belongs to the quoted message]`);
      if (flaw) piece.notes.push(`[${name} ${flaw}]`);
      if (feedsShell(bot, turn)) tell(bot, turn, piece, texts[bot.locale].savedAs(codeSpan(path)));
    }
  }
  // An empty line would answer whatever the terminal is asking.
  if (feedsShell(bot, turn) && draft.pieces.every(({ message }) => !message.text.trim()))
    throw new FarhandError('unsupported', texts[bot.locale].onlyTyped);
}

async function expand(bot: Bot, turn: Turn, piece: Piece): Promise<void> {
  const channel = bot.channels.get(turn.conversation.channel);
  if (!piece.message.partial || !channel?.expand) return;
  try {
    piece.message = await channel.expand(piece.message, turn.signal);
  } catch (error) {
    turn.signal.throwIfAborted();
    piece.notes.push(`[Part of this message could not be fetched: ${reasonOf(error)}]`);
    warn(bot, turn, piece, texts[bot.locale].notExpanded(reasonOf(error)));
  }
}

async function fetchOne(bot: Bot, turn: Turn, attachment: Attachment, folder: Promise<string>, index: number) {
  const t = texts[bot.locale];
  const title = t.fetching(excerpt(attachment.name));
  let shown = false;
  const show = (status: 'running' | 'done' | 'failed') => {
    shown ||= status === 'running';
    if (shown) turn.progress.step(`fetch-${index}`, { title, status });
  };
  const slow = setTimeout(show, SHOW_AFTER_MS, 'running');
  try {
    // No safe name starts with a dot.
    const path = join(await folder, `.${index}.part`);
    const channel = bot.channels.get(turn.conversation.channel);
    if (!channel) throw new FarhandError('unavailable', t.channelGone);
    const size = await download(bot, channel, attachment, path, turn.signal);
    show('done');
    return { ...(await identify(path, size, attachment)), path, size };
  } catch (error) {
    turn.signal.throwIfAborted();
    show('failed');
    return { reason: reasonOf(error) };
  } finally {
    clearTimeout(slow);
  }
}
