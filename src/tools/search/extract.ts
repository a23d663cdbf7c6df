import { FarhandError } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import type { ToolContext } from '../capability.ts';
import { isLocalName, SYSTEM_NETWORK } from './network.ts';
import { type Page, readPage } from './page.ts';
import { extractWithTavily, ProviderFailure } from './providers.ts';
import { keyOf, timeoutOf } from './settings.ts';
import type { ExtractOutput, Fallback } from './shapes.ts';
import { sourceOf, webUrl } from './sources.ts';
import { TITLES, texts } from './texts.ts';

/** Characters in one reply, shared by its pages. Engines cut off or refuse much more. */
const BUDGET = 40_000;

/** Tavily's pages by URL, and what to disclose about those that it did not give. */
async function fromTavily(urls: string[], context: ToolContext) {
  const pages = new Map<string | undefined, Page>();
  let fallback: Fallback | undefined;
  if (!urls.length || !keyOf(context.bot, 'tavily')) return { pages, fallback };
  try {
    for (const { url, title, raw_content: content } of await extractWithTavily(urls, context))
      if (content.trim()) pages.set(webUrl(url)?.href, { title: excerpt(title, 200) || undefined, content });
    const lacking = urls.filter((url) => !pages.has(url)).join(' ');
    const message = `${texts[context.locale].empty(TITLES.tavily)} (${excerpt(lacking, 300)})`;
    if (lacking) fallback = { provider: 'tavily', status: 'empty', message };
  } catch (error) {
    if (!(error instanceof ProviderFailure)) throw error;
    fallback = { provider: 'tavily', status: error.status, message: error.message };
  }
  return { pages, fallback };
}

/** Never inside a character. */
function cut(content: string, offset: number, length: number) {
  const piece = content.slice(offset, offset + length).replace(/[\ud800-\udbff]$/, '');
  return { content: piece, nextOffset: offset + length < content.length ? offset + piece.length : undefined };
}

export async function extract(given: string[], offset: number, context: ToolContext): Promise<ExtractOutput> {
  const { bot, caller, locale, signal } = context;
  const t = texts[locale];
  const failures: { url: string; error: FarhandError }[] = [];
  const urls = new Set<string>();
  // Nobody is asked about these, and no provider hears of them.
  for (const text of given) {
    const url = webUrl(text);
    if (!url) failures.push({ url: text, error: new FarhandError('invalid_input', t.notHttp) });
    else if (isLocalName(url))
      failures.push({ url: text, error: new FarhandError('forbidden', t.notPublic(url.hostname)) });
    else urls.add(url.href);
  }
  for (const target of urls)
    await context.require(bot.policy.needOf(caller, { kind: 'fetch', tool: 'web_extract', target }));

  const { pages, fallback } = await fromTavily([...urls], context);
  const reading = { network: SYSTEM_NETWORK, locale, signal, timeoutMs: timeoutOf(bot) };
  const read = async (url: string, index: number) => {
    try {
      const page = pages.get(url) ?? (await readPage(new URL(url), reading));
      return [{ page, source: sourceOf(url, pages.has(url) ? 'tavily' : 'direct', index + 1, page.content) }];
    } catch (error) {
      if (!(error instanceof FarhandError)) throw error;
      failures.push({ url, error });
      return [];
    }
  };
  const found = (await Promise.all([...urls].map(read))).flat();
  const notice = fallback && `${fallback.message} ${t.readDirectly}`;
  const failed = failures.map(({ url, error }) => ({ url: excerpt(url, 300), error: error.message }));
  if (!found.length) {
    const lines = [notice, ...failed.map(({ url, error }) => `${url}: ${error}`)];
    throw new FarhandError(failures[0]?.error.code ?? 'failed', lines.filter(Boolean).join('\n'));
  }
  const results = found.map(({ page, source: { rank, accessedAt, ...origin } }) => ({
    ...{ ...origin, ...page, extractedAt: accessedAt },
    ...cut(page.content, offset, Math.floor(BUDGET / found.length)),
  }));
  return {
    results,
    failed,
    sourceLog: found.map(({ source }) => source),
    fallbacks: fallback ? [fallback] : [],
    notice,
  };
}
