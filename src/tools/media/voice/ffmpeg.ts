import { MINUTE } from '../../../core/timing.ts';
import type { Bot } from '../../bot.ts';
import { ProgramFailed, runProgram, streamProgram } from '../../programs.ts';
import { SAMPLE_RATE } from './chunks.ts';

export const MAX_HOURS = 6;
/** Of processor time: by the clock, decoding lasts as long as the recognisers take. */
const DECODING_SECONDS = '600';

/** Containers that hold their own data. Playlists and scripts are left out, since they name other files and URLs. */
const CONTAINERS = 'aac,ac3,aiff,amr,ape,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv';

const inputOf = (path: string) => [
  ...['-v', 'error', '-protocol_whitelist', 'file', '-format_whitelist', CONTAINERS],
  ...['-i', `file:${path}`],
];

const soundOf = (path: string) => [
  ...['ffmpeg', '-nostdin', ...inputOf(path)],
  ...['-map', '0:a:0', '-map_metadata', '-1', '-ac', '1', '-ar', String(SAMPLE_RATE)],
];

export const lacksSound = (error: unknown): boolean =>
  error instanceof ProgramFailed && /matches no streams/.test(error.complaint);

/** What the container claims. Undefined if it cannot be read. */
export async function probe(
  bot: Bot,
  path: string,
  signal: AbortSignal,
): Promise<{ hasSound: boolean; seconds?: number } | undefined> {
  const wanted = ['-select_streams', 'a', '-show_entries', 'format=duration:stream=index', '-of', 'json'];
  try {
    const output = await runProgram(bot, ['ffprobe', ...inputOf(path), ...wanted], MINUTE, signal);
    const { streams, format } = JSON.parse(output);
    return { hasSound: streams.length > 0, seconds: Number(format.duration) || undefined };
  } catch {
    signal.throwIfAborted();
    return undefined;
  }
}

/** The sound as 16-bit mono samples. */
export const decode = (bot: Bot, path: string, signal: AbortSignal, complained: () => void): AsyncIterable<Buffer> =>
  streamProgram(bot, [...soundOf(path), '-timelimit', DECODING_SECONDS, '-f', 's16le', '-'], signal, complained);

/** The sound alone, small enough to upload. */
export async function compress(bot: Bot, path: string, m4a: string, signal: AbortSignal): Promise<void> {
  const output = ['-t', String(MAX_HOURS * 3600), '-c:a', 'aac', '-b:a', '48k', `file:${m4a}`];
  await runProgram(bot, [...soundOf(path), ...output], 30 * MINUTE, signal);
}
