import { rm } from 'node:fs/promises';
import { addAbortSignal } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel } from '../../core/channel.ts';
import { FarhandError, systemCodeOf } from '../../core/errors.ts';
import type { Attachment } from '../../core/inbound.ts';
import { swept } from '../../core/sweep.ts';
import { MINUTE, unlessAborted } from '../../core/timing.ts';
import type { Bot } from '../../tools/bot.ts';
import { createFile } from '../../tools/inbox.ts';
import { filesSection } from '../../tools/media/settings.ts';
import { texts } from './texts.ts';

const STALL_MS = MINUTE;
const RETRY_AFTER_MS = [200, 1000];

/** Streams an attachment into a new file, and gives its size. A failure leaves no file behind. */
export async function download(
  bot: Bot,
  channel: Channel,
  attachment: Attachment,
  path: string,
  signal: AbortSignal,
): Promise<number> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await downloadOnce(bot, channel, attachment, path, signal);
    } catch (error) {
      await rm(path, { force: true });
      signal.throwIfAborted();
      if (systemCodeOf(error) === 'ENOSPC') throw new FarhandError('over_limit', texts[bot.locale].diskFull);
      if (attempt === RETRY_AFTER_MS.length || (error instanceof FarhandError && !error.retry)) throw error;
      await sleep(RETRY_AFTER_MS[attempt], undefined, { signal });
    }
  }
}

async function downloadOnce(bot: Bot, channel: Channel, attachment: Attachment, path: string, stop: AbortSignal) {
  const t = texts[bot.locale];
  const { maxMegabytes } = bot.settings.section(filesSection);
  const check = (bytes: number) => {
    if (bytes > maxMegabytes * 2 ** 20) throw new FarhandError('over_limit', t.tooBig(maxMegabytes));
  };
  check(attachment.size ?? 0);

  const file = await createFile(path);
  const stall = new AbortController();
  const signal = AbortSignal.any([stop, stall.signal]);
  const watchdog = setTimeout(() => stall.abort(), STALL_MS);
  try {
    let size = 0;
    const source = await unlessAborted(signal, channel.download(attachment, signal));
    for await (const chunk of addAbortSignal(signal, swept(source))) {
      watchdog.refresh();
      size += chunk.length;
      check(size);
      await file.appendFile(chunk);
    }
    return size;
  } catch (error) {
    throw stall.signal.aborted ? new FarhandError('timeout', t.stalled, { retry: false }) : error;
  } finally {
    clearTimeout(watchdog);
    await file.close();
  }
}
