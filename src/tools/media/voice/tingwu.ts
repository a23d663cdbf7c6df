import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { FarhandError } from '../../../core/errors.ts';
import { swept } from '../../../core/sweep.ts';
import { HOUR, MINUTE } from '../../../core/timing.ts';
import type { Bot } from '../../bot.ts';
import { UPLOADS, type Voice } from '../settings.ts';
import { reasonOf } from '../telling.ts';
import { request, retried } from './request.ts';
import { type AccessKey, apiAuthorization, sha256, signedQuery } from './signing.ts';

type Settings = NonNullable<Voice['tingwu']>;

const TASKS = '/openapi/tingwu/v2/tasks';
/** How long Tingwu says that a task may take, and so how long it needs the link. */
const TASK_MS = 3 * HOUR;
const WAITS_MS = [250, 2000, 10_000];
const LANGUAGES: Record<string, string> = { zh: 'cn', en: 'en', yue: 'yue', ja: 'ja', ko: 'ko' };

const maybe = z.string().nullish();
const taskAnswer = z.object({
  Message: maybe,
  Data: z
    .object({
      TaskId: z.string(),
      TaskStatus: maybe,
      ErrorCode: maybe,
      ErrorMessage: maybe,
      Result: z.object({ Transcription: maybe }).nullish(),
    })
    .nullish(),
});
const paragraph = z.object({ SpeakerId: z.unknown().optional(), Words: z.array(z.object({ Text: z.string() })) });
const transcription = z.object({ Transcription: z.object({ Paragraphs: z.array(paragraph).default([]) }) });

/** Uploads that a task in this process still needs. */
const inUse = new Set<string>();

export function accessKeyOf({ settings: { env } }: Bot): AccessKey {
  const { TINGWU_ACCESS_KEY_ID: id, TINGWU_ACCESS_KEY_SECRET: secret } = env;
  if (id && secret) return { id, secret };
  throw new FarhandError('not_configured', 'Set TINGWU_ACCESS_KEY_ID and TINGWU_ACCESS_KEY_SECRET in the bot’s .env.');
}

/** Tingwu takes only a URL, so the audio sits in the owner's bucket for as long as the task runs. */
export async function transcribeInCloud(
  bot: Bot,
  settings: Settings,
  { m4a, language = '', signal }: { m4a: string; language?: string; signal: AbortSignal },
): Promise<string> {
  const object = `farhand/${randomUUID()}.m4a`;
  const url = objectUrl(bot, settings, 'PUT', object);
  inUse.add(object);
  bot.store(UPLOADS).set(object, settings);
  try {
    const upload = { method: 'PUT', url, headers: { 'content-length': String((await stat(m4a)).size) }, signal };
    await retried(WAITS_MS, signal, () => request(bot, { ...upload, body: swept(createReadStream(m4a)) }));
    const Input = { FileUrl: objectUrl(bot, settings, 'GET', object), SourceLanguage: LANGUAGES[language] ?? 'auto' };
    // Never repeated: a second task would be paid for too.
    const { TaskId } = await callApi(bot, settings, `${TASKS}?type=offline`, signal, {
      AppKey: settings.appKey,
      Input,
    });
    const result = await resultOf(bot, settings, TaskId, signal);
    const answer = await retried(WAITS_MS, signal, () => request(bot, { method: 'GET', url: result, signal }));
    return textOf(read(transcription, answer).Transcription.Paragraphs);
  } finally {
    await removeUpload(bot, settings, object);
    inUse.delete(object);
  }
}

/** Those that a killed hub, or a failed removal, left in the bucket. */
export async function removeLeftUploads(bot: Bot): Promise<void> {
  for (const { key, value } of bot.store(UPLOADS).list<Settings>(''))
    if (!inUse.has(key)) await removeUpload(bot, value, key);
}

async function removeUpload(bot: Bot, settings: Settings, object: string): Promise<void> {
  try {
    await request(bot, { method: 'DELETE', url: objectUrl(bot, settings, 'DELETE', object), quietMs: 10_000 });
    bot.store(UPLOADS).delete(object);
  } catch (error) {
    bot.log.warn('A recording is still in the bucket', { object, error: reasonOf(error) });
  }
}

function objectUrl(bot: Bot, { bucket, region, bucketUrl }: Settings, method: string, object: string): string {
  const call = { method, resource: `/${bucket}/${object}`, region, at: new Date(), seconds: (TASK_MS + HOUR) / 1000 };
  const base = bucketUrl?.replace(/\/+$/, '') ?? `https://${bucket}.oss-${region}.aliyuncs.com`;
  return `${base}/${object}?${signedQuery(accessKeyOf(bot), call)}`;
}

function read<Value>(schema: z.ZodType<Value>, answer: string): Value {
  try {
    return schema.parse(JSON.parse(answer));
  } catch {
    throw new FarhandError('failed', 'Its answer could not be read.');
  }
}

async function callApi(bot: Bot, { apiRoot }: Settings, path: string, signal: AbortSignal, task?: object) {
  const url = new URL(path, apiRoot);
  const [method, action, body] = task ? ['PUT', 'CreateTask', JSON.stringify(task)] : ['GET', 'GetTaskInfo'];
  const signed = {
    host: url.host,
    ...(task && { 'content-type': 'application/json; charset=utf-8' }),
    'x-acs-action': action,
    'x-acs-version': '2023-09-30',
    'x-acs-date': new Date().toISOString().replace(/\.\d+/, ''),
    'x-acs-signature-nonce': randomUUID(),
    'x-acs-content-sha256': sha256(body ?? ''),
  };
  const authorization = apiAuthorization(accessKeyOf(bot), method, url, signed);
  const headers = { ...signed, authorization, accept: 'application/json' };
  const { Data, Message } = read(taskAnswer, await request(bot, { method, url: url.href, headers, body, signal }));
  if (!Data) throw new FarhandError('failed', Message ?? 'It made no task.');
  return Data;
}

/** Tingwu tells nobody when a task ends, so it is asked, less and less often. */
async function resultOf(bot: Bot, settings: Settings, id: string, signal: AbortSignal): Promise<string> {
  const deadline = Date.now() + TASK_MS;
  for (let waitMs = 250; Date.now() < deadline; waitMs = Math.min(waitMs * 2, MINUTE)) {
    await sleep(waitMs, undefined, { signal });
    const ask = () => callApi(bot, settings, `${TASKS}/${encodeURIComponent(id)}`, signal);
    const { TaskStatus, Result, ErrorCode, ErrorMessage } = await retried(WAITS_MS, signal, ask);
    if (TaskStatus === 'COMPLETED' && Result?.Transcription) return Result.Transcription;
    if (TaskStatus !== 'ONGOING') throw new FarhandError('failed', `${ErrorCode ?? TaskStatus}: ${ErrorMessage ?? ''}`);
  }
  throw new FarhandError('timeout', `The task took more than ${TASK_MS / HOUR} hours.`);
}

/** Latin words may come with or without their spaces; Chinese has none. */
const joined = (words: string[]) =>
  words.map((word, i) => (/^[a-z]/i.test(word) && /[a-z,.?!]$/i.test(words[i - 1] ?? '') ? ` ${word}` : word)).join('');

function textOf(paragraphs: z.output<typeof paragraph>[]): string {
  const several = new Set(paragraphs.map(({ SpeakerId }) => SpeakerId)).size > 1;
  return paragraphs
    .map(({ SpeakerId, Words }) => (several ? `Speaker ${SpeakerId}: ` : '') + joined(Words.map(({ Text }) => Text)))
    .join('\n');
}
