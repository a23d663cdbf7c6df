import { createHmac, randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { Usage } from '../../../core/engine-events.ts';
import { FarhandError, messageOf } from '../../../core/errors.ts';
import { excerpt } from '../../../core/markdown-text.ts';
import { redact } from '../../../core/secrets.ts';
import { MINUTE } from '../../../core/timing.ts';
import type { Job } from '../job.ts';
import { chatOf } from '../scopes.ts';
import type { Purpose } from '../settings.ts';
import { type Endpoint, endpointOf, missingFor } from './endpoints.ts';
import { readJson, withoutThinking } from './json.ts';
import type { Call, Prompt } from './providers.ts';

type Providers = typeof import('./providers.ts');

const TIME_LIMIT_MS = 2 * MINUTE;

/** Trying again at once cannot help, and the work itself is sound: a key or budget is lacking. */
export const mustWait = (error: unknown): boolean =>
  error instanceof FarhandError && (error.code === 'not_configured' || error.code === 'over_limit');

async function checkBudget({ bot, scope }: Job): Promise<void> {
  const conversation = chatOf(bot, scope);
  const caller = { door: 'operator', role: 'owner', conversation, seat: { bot, conversation } } as const;
  const { budgets } = await bot.tools.call(caller, 'budget_show', {});
  const caps = budgets as { measure: string; spent: number; cap: number }[];
  if (caps.some(({ measure, spent, cap }) => measure !== 'turns' && spent >= cap))
    throw new FarhandError('over_limit', 'The budget is used up. See: farhand budget');
}

/** Gateways send one session's calls to one cache. The id survives restarts and tells them nothing about the group. */
function affinity({ bot, scope }: Job, purpose: Purpose): Record<string, string> {
  const store = bot.store('memory');
  if (!store.get('affinity')) store.set('affinity', randomBytes(16).toString('hex'));
  const digest = createHmac('sha256', String(store.get('affinity')))
    .update(`${scope.id} ${purpose}`)
    .digest('hex');
  const session = `farhand-${digest.slice(0, 16)}`;
  return { 'x-session-id': session, 'x-opencode-session': session };
}

function recordUsage({ bot, scope }: Job, { model, price }: Endpoint, spent: Usage): void {
  const { inputTokens, cachedTokens = 0, outputTokens = 0 } = spent;
  const costUsd =
    price && inputTokens !== undefined
      ? ((inputTokens - cachedTokens) * price.input +
          cachedTokens * (price.cached ?? price.input) +
          outputTokens * price.output) /
        1e6
      : undefined;
  const data = { engine: 'companion', model, ...spent, costUsd };
  bot.db.quickTransaction(() => bot.events.record({ type: 'usage', conversation: scope.conversation, data }));
}

/** Every model call comes through here: the budget is asked before it, and its spending is recorded after it. */
async function metered<Result extends { spent: Usage }>(
  job: Job,
  purpose: Purpose,
  work: (providers: Providers, call: Call) => Promise<Result>,
): Promise<Result> {
  const endpoint = endpointOf(job.bot, purpose);
  if (!endpoint) throw new FarhandError('not_configured', `No model is set up. Set ${missingFor(job.bot, purpose)}.`);
  await checkBudget(job);
  const [providers, { serviceFetch }] = await Promise.all([import('./providers.ts'), import('../../http.ts')]);
  // Node collects a time-out that only `any` holds, and it then never fires.
  const late = AbortSignal.timeout(TIME_LIMIT_MS);
  const signal = AbortSignal.any([late, ...(job.signal ? [job.signal] : [])]);
  const call = { endpoint, headers: affinity(job, purpose), signal, fetch: serviceFetch(job.bot) };
  const result = await work(providers, call).catch((error) => {
    job.signal?.throwIfAborted();
    const why = late.aborted ? 'It did not answer in time.' : excerpt(redact(messageOf(error)), 200);
    throw new FarhandError('unavailable', `The ${purpose} model failed: ${why}`);
  });
  recordUsage(job, endpoint, result.spent);
  return result;
}

export async function askText(job: Job, purpose: Purpose, prompt: Prompt): Promise<string> {
  return withoutThinking((await metered(job, purpose, ({ generate }, call) => generate(call, prompt))).text);
}

/** The schema is in the prompt in every mode, since an endpoint may accept a format and ignore it. */
export async function askJson<Shape extends z.ZodType>(
  job: Job,
  purpose: Purpose,
  shape: Shape,
  prompt: Prompt,
): Promise<z.output<Shape>> {
  const system = `Answer with one JSON object of this schema, and nothing else:\n${JSON.stringify(z.toJSONSchema(shape))}\n\n${prompt.system}`;
  const { text } = await metered(job, purpose, ({ generate }, call) => generate(call, { ...prompt, system }, shape));
  return readJson(text, shape);
}

export async function embed(job: Job, texts: string[]): Promise<number[][]> {
  const { vectors } = await metered(job, 'embedding', ({ vectorsOf }, call) => vectorsOf(call, texts));
  if (vectors.length === texts.length && vectors.every(({ length }) => length && length === vectors[0]?.length))
    return vectors;
  throw new FarhandError('failed', 'The embedding model did not give one vector of one size for each text.');
}
