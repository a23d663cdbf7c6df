import { constants } from 'node:fs';
import { copyFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { fileTypeFromFile } from 'file-type';
import { FarhandError } from '../../../core/errors.ts';
import { findProgram } from '../../../state/programs.ts';
import type { Bot } from '../../bot.ts';
import { ProgramFailed } from '../../programs.ts';
import { canTranscribe, voiceSection } from '../settings.ts';
import { reasonOf } from '../telling.ts';
import { texts } from '../texts.ts';
import { compress, lacksSound, MAX_HOURS, probe } from './ffmpeg.ts';
import { clock, firstThatWorks, type Job, type Transcript, transcribeInChunks } from './in-chunks.ts';
import { recognisersOf } from './recognisers.ts';
import { withScratch } from './scratch.ts';

/** A smaller file is done before its length could matter, so it does not wait for ffprobe. */
const PROBE_FROM_BYTES = 2 ** 20;
/** Under what OpenAI takes in one request. */
const MAX_WHOLE_BYTES = 24 * 2 ** 20;

/** Undefined if the file has no sound track. `progress` is given a few words on how far it is. */
export async function transcribeFile(
  bot: Bot,
  path: string,
  signal: AbortSignal,
  progress: (detail: string) => void,
): Promise<Transcript | undefined> {
  const t = texts[bot.locale];
  const voice = bot.settings.section(voiceSection);
  const { size } = await stat(path);
  const needsFacts = voice.tingwu || size >= PROBE_FROM_BYTES || !canTranscribe(voice);
  const facts = needsFacts ? await probe(bot, path, signal) : undefined;
  if (facts && !facts.hasSound) return undefined;
  if (!canTranscribe(voice)) throw new FarhandError('not_configured', t.notSetUp);
  if ((facts?.seconds ?? 0) > MAX_HOURS * 3600) throw new FarhandError('over_limit', t.tooLong(MAX_HOURS));

  return withScratch(bot, (scratch) => route({ bot, voice, path, scratch, signal }, size, facts?.seconds, progress));
}

async function route(job: Job, size: number, seconds: number | undefined, progress: (detail: string) => void) {
  const { bot, voice, path, scratch, signal } = job;
  const { tingwu, language } = voice;
  const t = texts[bot.locale];
  const recognisers = recognisersOf(bot, voice);
  const hasFfmpeg = !!findProgram('ffmpeg');
  const warnings: string[] = [];

  if (tingwu && hasFfmpeg && (seconds ?? 0) >= tingwu.afterMinutes * 60) {
    try {
      progress(t.inCloud);
      const { transcribeInCloud } = await import('./tingwu.ts');
      const m4a = join(scratch, 'sound.m4a');
      await compress(bot, path, m4a, signal);
      return { text: await transcribeInCloud(bot, tingwu, { m4a, language, signal }), warnings };
    } catch (error) {
      signal.throwIfAborted();
      if (!recognisers.length) throw new FarhandError('failed', `Tingwu: ${reasonOf(error)}`);
      warnings.push(t.cloudFailed(reasonOf(error)));
    }
  }
  const undecoded = new FarhandError(
    hasFfmpeg ? 'invalid_input' : 'not_configured',
    hasFfmpeg ? t.unreadable : t.needsFfmpeg,
  );
  if (tingwu && !recognisers.length)
    throw seconds ? new FarhandError('not_configured', t.tooShortForCloud(tingwu.afterMinutes)) : undecoded;

  const recognise = firstThatWorks(recognisers);
  try {
    if (hasFfmpeg) {
      const report = (done: number) => progress(seconds ? `${clock(done)} / ${clock(seconds)}` : clock(done));
      const transcript = await transcribeInChunks(job, recognise, report);
      return { ...transcript, warnings: [...warnings, ...transcript.warnings] };
    }
  } catch (error) {
    if (lacksSound(error)) return undefined;
    if (!(error instanceof ProgramFailed)) throw error;
  }

  // A recogniser may know a codec that this machine lacks. It gets only what is a recording by its bytes.
  const type = await fileTypeFromFile(path).catch(() => undefined);
  if (!type || size > MAX_WHOLE_BYTES || !/^(audio\/|video\/|application\/ogg)/.test(type.mime)) throw undecoded;
  const whole = join(scratch, `whole.${type.mime.includes('/ogg') ? 'ogg' : type.ext}`);
  await copyFile(path, whole, constants.COPYFILE_FICLONE);
  try {
    return { text: await recognise(whole, signal), warnings };
  } catch (error) {
    signal.throwIfAborted();
    throw new FarhandError(undecoded.code, `${undecoded.message} ${reasonOf(error)}`);
  }
}
