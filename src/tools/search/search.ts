import { FarhandError } from '../../core/errors.ts';
import type { ToolContext } from '../capability.ts';
import { type Hit, healthOf, ProviderFailure, searchWith } from './providers.ts';
import { configured, PROVIDERS, type Provider } from './settings.ts';
import type { Fallback, SearchInput, SearchOutput } from './shapes.ts';
import { sourceOf } from './sources.ts';
import { TITLES, texts } from './texts.ts';

type Result = SearchOutput['results'][number];

/** What one provider gave, and why if that is nothing. */
interface Attempt {
  provider: Provider;
  hits: Hit[];
  fallback?: Fallback;
}

async function attempt(provider: Provider, input: SearchInput, context: ToolContext): Promise<Attempt> {
  try {
    const hits = await searchWith(provider, input, context);
    const message = texts[context.locale].empty(TITLES[provider]);
    return { provider, hits, fallback: hits.length ? undefined : { provider, status: 'empty', message } };
  } catch (error) {
    if (!(error instanceof ProviderFailure)) throw error;
    return { provider, hits: [], fallback: { provider, status: error.status, message: error.message } };
  }
}

/** All at once to verify. Otherwise one after the other, the wanted one first, until one has results. */
async function attemptsFor(input: SearchInput, context: ToolContext): Promise<Attempt[]> {
  const providers = configured(context.bot);
  if (input.mode === 'verify') return Promise.all(providers.map((provider) => attempt(provider, input, context)));
  const attempts: Attempt[] = [];
  for (const provider of input.mode === 'tavily' ? providers.reverse() : providers) {
    attempts.push(await attempt(provider, input, context));
    if (attempts.at(-1)?.hits.length) break;
  }
  return attempts;
}

/** Providers spell one page's address in different ways. */
function pageOf({ url, domain }: Result): string {
  const { pathname, searchParams } = new URL(url);
  const parameters = [...searchParams].filter(([name]) => !name.startsWith('utm_'));
  return `${domain}${pathname.replace(/\/$/, '')}?${new URLSearchParams(parameters)}`;
}

/** One result for each page, those that both providers found first. */
function compare(found: Result[]): Pick<SearchOutput, 'results' | 'agreement'> {
  const finders = (same: (result: Result) => boolean) =>
    PROVIDERS.filter((provider) => found.some((result) => result.provider === provider && same(result)));
  const pages = new Map(found.map((result): [string, Result] => [pageOf(result), result]).reverse());
  const results = [...pages]
    .map(([page, result]) => ({ ...result, foundBy: finders((other) => pageOf(other) === page) }))
    .sort((a, b) => b.foundBy.length - a.foundBy.length || a.rank - b.rank);
  const urls = results.filter(({ foundBy }) => foundBy.length > 1).map(({ url }) => url);
  const domains = [...new Set(results.map(({ domain }) => domain))].filter(
    (domain) => finders((result) => result.domain === domain).length > 1,
  );
  return { results, agreement: { urls, domains } };
}

export async function search(input: SearchInput, context: ToolContext): Promise<SearchOutput> {
  const { bot, caller, locale } = context;
  const t = texts[locale];
  const attempts = await attemptsFor(input, context);
  const fallbacks = attempts.flatMap(({ fallback }) => fallback ?? []);
  const reasons = fallbacks.map(({ message }) => message);
  const [first, second] = attempts.filter(({ hits }) => hits.length);
  if (!first) {
    if (fallbacks.some(({ status }) => status === 'empty'))
      return { results: [], sourceLog: [], fallbacks, notice: [...reasons, t.nothingFound].join(' ') };
    const retry = fallbacks.some(({ status }) => !['bad_key', 'quota', 'refused'].includes(status));
    throw new FarhandError(retry ? 'unavailable' : 'failed', reasons.join(' '));
  }

  const found = attempts.flatMap(({ provider, hits }) =>
    hits.map(({ url, title, snippet }, i) => ({ title, snippet, ...sourceOf(url, provider, i + 1, snippet) })),
  );
  bot.policy.givenUrls.note(caller.conversation, found.map(({ url }) => url).join('\n'));
  const sourceLog = found.map(({ title, snippet, ...source }) => source);
  if (second) return { ...compare(found), sourceLog, fallbacks };

  const wanted = PROVIDERS.filter((provider) => input.mode === provider || input.mode === 'verify');
  const unset = wanted.map((provider) => healthOf(provider, context)).filter((health) => !health.configured);
  reasons.push(...unset.flatMap(({ message }) => message ?? []));
  const conclusion = (input.mode === 'verify' ? t.notVerified : t.usedInstead)(TITLES[first.provider]);
  return { results: found, sourceLog, fallbacks, notice: reasons[0] && [...reasons, conclusion].join(' ') };
}

export const providerStatus = (context: ToolContext) => ({
  providers: PROVIDERS.map((provider) => healthOf(provider, context)),
});

export async function checkHealth(query: string, context: ToolContext) {
  await attemptsFor({ query, count: 1, mode: 'verify' }, context);
  return providerStatus(context);
}
