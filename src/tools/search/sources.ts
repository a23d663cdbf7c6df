import { createHash } from 'node:crypto';
import type { Source } from './shapes.ts';

export const hashOf = (text: string): string => `sha256:${createHash('sha256').update(text).digest('hex')}`;

/** Undefined for anything but an http(s) URL without credentials. */
export function webUrl(text: string, base?: URL): URL | undefined {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

export const sourceOf = (url: string, provider: Source['provider'], rank: number, content: string): Source => ({
  url,
  domain: new URL(url).hostname.replace(/^www\./, ''),
  provider,
  rank,
  accessedAt: new Date().toISOString(),
  contentHash: hashOf(content),
});
