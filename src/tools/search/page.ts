import type { IncomingMessage } from 'node:http';
import { FarhandError, messageOf, systemCodeOf } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import type { Locale } from '../../core/texts.ts';
import { unlessAborted } from '../../core/timing.ts';
import { readBody, send, TooLarge } from './http.ts';
import { type Network, NotPublic, vet } from './network.ts';
import { webUrl } from './sources.ts';
import { texts } from './texts.ts';

const MAX_BYTES = 5 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const TEXT = /^(text\/|application\/([\w.-]+\+)?(json|xml|javascript|yaml)$)/;

export interface Page {
  title?: string;
  content: string;
  finalUrl?: string;
}

interface Reading {
  network: Network;
  locale: Locale;
  signal: AbortSignal;
  timeoutMs: number;
}

function decode(bytes: Buffer, contentType: string): string {
  const declared = /charset=["']?([\w-]+)/i;
  const meta = /<meta[^>]*charset=[^>]*>/i.exec(bytes.toString('latin1', 0, 2048))?.[0] ?? '';
  try {
    return new TextDecoder((declared.exec(contentType) ?? declared.exec(meta))?.[1]).decode(bytes);
  } catch {
    return bytes.toString(); // The page named an encoding that does not exist.
  }
}

async function pageFrom(response: IncomingMessage, url: URL, locale: Locale): Promise<Page> {
  const t = texts[locale];
  const { statusCode = 0, headers } = response;
  const contentType = headers['content-type'] ?? 'text/html';
  const type = contentType.replace(/;.*/, '').trim().toLowerCase();
  if (statusCode >= 300) throw new FarhandError('failed', t.status(statusCode));
  if (!TEXT.test(type)) throw new FarhandError('unsupported', t.notText(excerpt(type)));
  const text = decode(await readBody(response, MAX_BYTES), contentType);
  const page = type.includes('html') ? (await import('./readable.ts')).readable(text, url) : { content: text };
  if (!page.content.trim()) throw new FarhandError('failed', t.blank);
  return page;
}

async function follow(start: URL, { network, locale }: Reading, signal: AbortSignal): Promise<Page> {
  const headers = { accept: 'text/markdown, text/html;q=0.9, */*;q=0.5' };
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const createConnection = await unlessAborted(signal, vet(url, network));
    const response = await send(url, { createConnection, headers: { ...headers, host: url.host }, signal });
    try {
      const location = String(response.statusCode).startsWith('3') && response.headers.location;
      if (!location) return { ...(await pageFrom(response, url, locale)), finalUrl: redirects ? url.href : undefined };
      const next = webUrl(location, url);
      if (!next) throw new FarhandError('invalid_input', texts[locale].notHttp);
      url = next;
    } finally {
      response.destroy();
    }
  }
  throw new FarhandError('failed', texts[locale].redirects);
}

/** Reads a public page. Each hop is vetted before any connection is tried. */
export async function readPage(url: URL, reading: Reading): Promise<Page> {
  const t = texts[reading.locale];
  const deadline = AbortSignal.timeout(reading.timeoutMs);
  try {
    return await follow(url, reading, AbortSignal.any([reading.signal, deadline]));
  } catch (error) {
    reading.signal.throwIfAborted();
    if (error instanceof FarhandError) throw error;
    if (error instanceof NotPublic) throw new FarhandError('forbidden', t.notPublic(error.message));
    if (error instanceof TooLarge) throw new FarhandError('over_limit', t.tooLarge);
    if (deadline.aborted) throw new FarhandError('timeout', t.slow);
    throw new FarhandError('unavailable', t.unreachable(systemCodeOf(error) ?? excerpt(messageOf(error))));
  }
}
