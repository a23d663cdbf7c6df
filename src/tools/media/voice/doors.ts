import { basename, join } from 'node:path';
import { FarhandError } from '../../../core/errors.ts';
import { safeName } from '../../../core/file-names.ts';
import { codeSpan, escapeMarkdown } from '../../../core/markdown-text.ts';
import type { Draft, Piece, SavedFile } from '../../../turns/hooks.ts';
import type { Turn } from '../../../turns/turn.ts';
import type { Bot } from '../../bot.ts';
import type { ToolContext } from '../../capability.ts';
import { authorizeFile } from '../../files.ts';
import { createFile, newInboxFolder } from '../../inbox.ts';
import { writeForCaller } from '../../workspace-files.ts';
import { isRecording } from '../kinds.ts';
import { reasonOf, tell, warn } from '../telling.ts';
import { texts } from '../texts.ts';
import { transcribeFile } from './transcribe.ts';

/** The two ways to a transcript: a recording in a message, and the `transcribe` tool. */

/** Past these lengths the whole text is put in a file. */
const FOR_ENGINE = 20_000;
const FOR_CHAT = 3000;

const beginning = (text: string, length: number) =>
  text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;

async function keep(bot: Bot, cwd: string, recording: string, text: string): Promise<string> {
  const path = join(await newInboxFolder(bot, cwd), safeName(`${basename(recording)}.txt`));
  const file = await createFile(path);
  await file.writeFile(`${text}\n`).finally(() => file.close());
  return path;
}

export async function transcribeForTool(context: ToolContext, given: string) {
  const { bot, signal, progress, locale } = context;
  const { path } = await authorizeFile(context, 'transcribe', given);
  const transcript = await transcribeFile(bot, path, signal, progress);
  if (!transcript) throw new FarhandError('invalid_input', texts[locale].noSound);
  const { text, warnings } = transcript;
  if (!text) warnings.push(texts[locale].noSpeech(basename(path)));
  const [file] =
    text.length > FOR_ENGINE ? await writeForCaller(context, async (cwd) => [await keep(bot, cwd, path, text)]) : [];
  return { text: beginning(text, FOR_ENGINE), file, warnings };
}

/** Whatever happens to a recording, the engine still gets the file, and both it and the person are told. */
export async function transcribeDraft(bot: Bot, turn: Turn, draft: Draft): Promise<void> {
  const t = texts[bot.locale];
  for (const piece of draft.pieces) {
    for (const file of piece.files.filter(isRecording)) {
      const name = basename(file.path);
      const show = (status: 'running' | 'done' | 'failed', detail?: string) =>
        turn.progress.step(file.path, { title: [t.transcribing(name), detail].filter(Boolean).join(' · '), status });
      show('running');
      try {
        await transcribeOne(bot, turn, draft, piece, file, (detail) => show('running', detail));
        show('done');
      } catch (error) {
        turn.signal.throwIfAborted();
        show('failed');
        piece.notes.push(`[${name} was not transcribed, and the sender has been told why: ${reasonOf(error)}]`);
        warn(bot, turn, piece, t.notTranscribed(name, reasonOf(error)));
      }
    }
  }
}

async function transcribeOne(
  bot: Bot,
  turn: Turn,
  draft: Draft,
  piece: Piece,
  { path }: SavedFile,
  progress: (detail: string) => void,
): Promise<void> {
  const t = texts[bot.locale];
  const name = basename(path);
  const transcript = await transcribeFile(bot, path, turn.signal, progress);
  turn.signal.throwIfAborted();
  if (!transcript) return void piece.notes.push(`[${name} has no sound]`);
  const { text, warnings } = transcript;
  const whole = text.length > FOR_CHAT ? await keep(bot, draft.cwd, path, text) : undefined;

  piece.notes.push(
    text
      ? `[Transcript of ${name}, which may have misheard words]\n${beginning(text, FOR_ENGINE)}`
      : `[No speech was heard in ${name}]`,
    ...(whole ? [`[The whole transcript: ${whole}]`] : []),
    ...warnings.map((warning) => `[${warning}]`),
  );
  const shown = [
    `🎙 ${escapeMarkdown(text ? beginning(text, FOR_CHAT) : t.noSpeech(name))}`,
    ...(whole ? [t.heardMore(codeSpan(whole))] : []),
    ...warnings.map((warning) => `⚠️ ${escapeMarkdown(warning)}`),
  ];
  tell(bot, turn, piece, shown.join('\n\n'));
}
