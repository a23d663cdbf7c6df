import type { Bot } from '../../bot.ts';
import { keyName, memorySection, type Purpose } from '../settings.ts';

export interface Endpoint {
  api: 'anthropic' | 'openai';
  baseUrl: string;
  model: string;
  key: string;
  structuredOutput: 'schema' | 'json_object' | 'prompt_only';
  price?: { input: number; output: number; cached?: number };
}

const OFFICIAL = { anthropic: 'https://api.anthropic.com/v1', openai: 'https://api.openai.com/v1' };

/** The endpoint for a purpose, or what is missing. */
function resolve(bot: Bot, purpose: Purpose): Endpoint | string {
  const { default: shared = {}, [purpose]: own = {} } = bot.settings.section(memorySection).models;
  const sharedApi = shared.api ?? 'anthropic';
  const sharedUrl = shared.baseUrl ?? OFFICIAL[sharedApi];
  // Anthropic's format has no embeddings.
  const api = purpose === 'embedding' ? 'openai' : (own.api ?? sharedApi);
  const baseUrl = own.baseUrl ?? (api === sharedApi ? sharedUrl : OFFICIAL[api]);
  const builtIn = api === 'anthropic' ? `claude-${purpose === 'reply' ? 'sonnet' : 'haiku'}-4-5` : undefined;
  const optional = purpose === 'embedding' || purpose === 'caption';
  // The shared model, and its price, mean nothing in another API.
  const inherited = optional || own.model || api !== sharedApi ? {} : shared;
  const model = own.model ?? inherited.model ?? (optional ? undefined : builtIn);
  // The shared key goes to the shared endpoint and to no other.
  const name = new URL(baseUrl).origin === new URL(sharedUrl).origin ? keyName() : keyName(purpose);
  const key = bot.settings.env[keyName(purpose)] || bot.settings.env[name];
  if (!model) return `memory.models.${purpose}.model in config.json`;
  if (!key) return `${name} in .env`;
  const structuredOutput = own.structuredOutput ?? shared.structuredOutput ?? 'schema';
  return { api, baseUrl, model, key, structuredOutput, price: own.price ?? inherited.price };
}

export function endpointOf(bot: Bot, purpose: Purpose): Endpoint | undefined {
  const found = resolve(bot, purpose);
  return typeof found === 'string' ? undefined : found;
}

/** The first setting that these purposes lack. */
export const missingFor = (bot: Bot, ...purposes: Purpose[]): string | undefined =>
  purposes.map((purpose) => resolve(bot, purpose)).find((found) => typeof found === 'string');
