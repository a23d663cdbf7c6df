import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { proxyAgentFor } from '../../../channels/shared/proxy.ts';
import { FarhandError, messageOf, systemCodeOf } from '../../../core/errors.ts';
import { excerpt } from '../../../core/markdown-text.ts';
import { swept } from '../../../core/sweep.ts';
import { MINUTE } from '../../../core/timing.ts';
import type { Bot } from '../../bot.ts';
import { textFrom } from './program.ts';

const MAX_ANSWER_BYTES = 32 * 2 ** 20;
const QUIET_MS = 5 * MINUTE;

export interface Call {
  method: string;
  url: string;
  headers?: Record<string, string>;
  /** Text, and files that are streamed from the disk. */
  body?: (string | { file: string })[];
  signal?: AbortSignal;
  quietMs?: number;
}

/** The service answered, but not with a success. */
export class Refused extends FarhandError {
  constructor(
    host: string,
    readonly status: number,
    readonly answer: string,
    readonly waitMs?: number,
  ) {
    // OpenAI's, Alibaba's and FastAPI's JSON, or OSS's XML. The rest of an answer may repeat the request.
    const said = /"(?:message|detail|error)"\s*:\s*"([^"]*)|<Message>([^<]*)/i.exec(answer);
    const detail = excerpt(said?.[1] ?? said?.[2] ?? (/^\s*[<{]/.test(answer) ? '' : answer), 200);
    super('failed', `${host} answered ${status}. ${detail}`.trim(), { retry: status === 429 || status >= 500 });
  }
}

/** One attempt, through the proxy that applies. It follows no redirect, so audio and keys go only where configured. */
export async function request(bot: Bot, { method, url, headers, body = [], signal, quietMs }: Call): Promise<string> {
  const { host, protocol } = new URL(url);
  const http = await (protocol === 'https:' ? import('node:https') : import('node:http'));
  const agent = await proxyAgentFor(url, undefined, bot.settings.env);
  const sizes = await Promise.all(
    body.map(async (part) => (typeof part === 'string' ? Buffer.byteLength(part) : (await stat(part.file)).size)),
  );
  async function* bytes() {
    for (const part of body) yield* typeof part === 'string' ? [Buffer.from(part)] : createReadStream(part.file);
  }
  const length = body.length ? { 'content-length': sizes.reduce((a, b) => a + b) } : {};
  const timeout = quietMs ?? QUIET_MS;
  const outgoing = http.request(url, { method, headers: { ...headers, ...length }, agent, signal, timeout });
  outgoing.on('timeout', () =>
    outgoing.destroy(new FarhandError('timeout', `${host} did not answer in time.`, { retry: false })),
  );
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on('response', resolve).on('error', reject);
      if (body.length) pipeline(swept(bytes()), outgoing, () => {});
      else outgoing.end();
    });
    const answer = await textFrom(response, MAX_ANSWER_BYTES);
    const { statusCode = 0 } = response;
    if (statusCode < 300) return answer;
    throw new Refused(host, statusCode, answer, Number(response.headers['retry-after']) * 1000 || undefined);
  } catch (error) {
    signal?.throwIfAborted();
    outgoing.destroy();
    if (error instanceof FarhandError) throw error;
    throw new FarhandError('unavailable', `${host} could not be reached (${systemCodeOf(error) ?? messageOf(error)}).`);
  } finally {
    agent?.destroy();
  }
}

const MAX_WAIT_MS = MINUTE;

/** Tries again after each of these waits, or the one that the service names, for as long as that could help. */
export async function retried<Result>(waitsMs: number[], signal: AbortSignal, attempt: () => Promise<Result>) {
  for (const usual of waitsMs) {
    try {
      return await attempt();
    } catch (error) {
      const refusal = error instanceof Refused ? error : undefined;
      const waitMs = refusal?.waitMs ?? usual;
      const hopeless = waitMs > MAX_WAIT_MS || refusal?.answer.includes('insufficient_quota');
      if (hopeless || !(error instanceof FarhandError && error.retry)) throw error;
      await sleep(waitMs, undefined, { signal });
    }
  }
  return attempt();
}
