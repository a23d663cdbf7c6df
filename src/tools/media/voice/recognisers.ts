import { openAsBlob } from 'node:fs';
import { extname } from 'node:path';
import { FarhandError } from '../../../core/errors.ts';
import { MINUTE } from '../../../core/timing.ts';
import type { Bot } from '../../bot.ts';
import { runProgram, startDaemon } from '../../programs.ts';
import type { Voice } from '../settings.ts';
import { Refused, request, retried } from './request.ts';

/** Turns one short file into text. */
export type Recogniser = (file: string, signal: AbortSignal) => Promise<string>;

const COMMAND_MS = 10 * MINUTE;
const RESTART_COOLDOWN_MS = MINUTE;
/** About a minute in all, in which a restarted server can load its model. */
const STARTING_WAITS_MS = [250, 500, 1000, 2000, ...Array<number>(14).fill(4000)];

/** When each restart command last ran. Bots may share a server. */
const restartedAt = new Map<string, number>();

/** Those that are set up, in the order in which they are tried: this machine first. */
export function recognisersOf(bot: Bot, { server, command, openai, language }: Voice): Recogniser[] {
  return [
    server && byServer(bot, server, !command && !openai),
    command && byCommand(bot, command),
    openai && byOpenai(bot, openai, language),
  ].flatMap((recogniser) => recogniser ?? []);
}

function textField(answer: string): string | undefined {
  try {
    const { text } = JSON.parse(answer);
    return typeof text === 'string' ? text : undefined;
  } catch {
    return undefined;
  }
}

function transcriptIn(answer: string, url: string): string {
  const text = textField(answer);
  if (text === undefined && /^\s*(\{|<!doctype|<html)/i.test(answer))
    throw new FarhandError('failed', `${new URL(url).host} answered with something other than a transcript.`);
  return text ?? answer;
}

/** Qwen ASR's form: the server is given a path, and reads the file itself. */
const byServer =
  (bot: Bot, { url, restart }: NonNullable<Voice['server']>, alone: boolean): Recogniser =>
  async (path, signal) => {
    const call = { method: 'POST', url, headers: { 'content-type': 'application/json' }, signal };
    const ask = async () => transcriptIn(await request(bot, { ...call, body: JSON.stringify({ path }) }), url);
    try {
      return await retried([0], signal, ask);
    } catch (error) {
      signal.throwIfAborted();
      if (!restart || (error instanceof Refused && error.status < 500)) throw error;
      restartServer(bot, restart);
      if (!alone) throw error;
      return retried(STARTING_WAITS_MS, signal, ask);
    }
  };

function restartServer(bot: Bot, command: string): void {
  if (Date.now() - (restartedAt.get(command) ?? 0) < RESTART_COOLDOWN_MS) return;
  restartedAt.set(command, Date.now());
  bot.log.warn('Restarting the transcription server');
  void startDaemon(bot, command).then((error) => error && bot.log.warn('The restart command failed', { error }));
}

const byCommand =
  (bot: Bot, command: string[]): Recogniser =>
  (file, signal) => {
    const words = command.some((word) => word.includes('{file}')) ? command : [...command, '{file}'];
    const filled = words.map((word) => word.replaceAll('{file}', () => file));
    return runProgram(bot, filled, COMMAND_MS, signal);
  };

/** The engines' own OpenAI key is borrowed for OpenAI alone. */
export const keyFor = ({ settings: { env } }: Bot, baseUrl: string): string | undefined =>
  env.VOICE_API_KEY || (isOpenai(baseUrl) ? env.OPENAI_API_KEY : undefined);

export const isOpenai = (baseUrl: string): boolean => new URL(baseUrl).origin === 'https://api.openai.com';

/** People also write the whole endpoint. */
export const rootOf = (baseUrl: string): string => baseUrl.replace(/(\/audio\/transcriptions)?\/*$/, '');

const byOpenai =
  (bot: Bot, { baseUrl, model }: NonNullable<Voice['openai']>, language?: string): Recogniser =>
  async (file, signal) => {
    const key = keyFor(bot, baseUrl);
    if (!key && isOpenai(baseUrl)) throw new FarhandError('not_configured', 'Set VOICE_API_KEY in the bot’s .env.');
    const { FormData } = await import('../../http.ts');
    const body = new FormData();
    for (const [name, value] of Object.entries({ model, response_format: 'json', language }))
      if (value) body.set(name, value);
    body.set('file', await openAsBlob(file), `audio${extname(file)}`);
    const headers = key ? { authorization: `Bearer ${key}` } : undefined;
    const url = `${rootOf(baseUrl)}/audio/transcriptions`;
    const ask = () => request(bot, { method: 'POST', url, headers, body, signal });
    return transcriptIn(await retried([250, 2000], signal, ask), url);
  };
