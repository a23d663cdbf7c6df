import { setTimeout as sleep } from 'node:timers/promises';
import { TooLarge } from '../../../core/bytes.ts';
import { FarhandError, messageOf, systemCodeOf } from '../../../core/errors.ts';
import { excerpt } from '../../../core/markdown-text.ts';
import { MINUTE } from '../../../core/timing.ts';
import type { Bot } from '../../bot.ts';
import type { ServiceCall } from '../../http.ts';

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

/** One attempt. Its failure is in words for the person, and says whether another could help. */
export async function request(bot: Bot, call: ServiceCall): Promise<string> {
  const { host } = new URL(call.url);
  const { callService } = await import('../../http.ts');
  const { status, headers, text } = await callService(bot, call).catch((error) => {
    call.signal?.throwIfAborted();
    if (error instanceof FarhandError) throw error;
    if (error instanceof TooLarge) throw new FarhandError('over_limit', `${host} gave too long an answer.`);
    const code = systemCodeOf(error) ?? messageOf(error);
    if (/^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(code))
      throw new FarhandError('timeout', `${host} did not answer in time.`, { retry: false });
    throw new FarhandError('unavailable', `${host} could not be reached (${code}).`);
  });
  if (status < 300) return text;
  throw new Refused(host, status, text, Number(headers['retry-after']) * 1000 || undefined);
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
