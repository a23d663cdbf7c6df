import * as z from 'zod';
import { defineSection } from '../../state/config.ts';
import type { Bot } from '../bot.ts';

export const PROVIDERS = ['brave', 'tavily'] as const;
export type Provider = (typeof PROVIDERS)[number];

export const KEY_NAMES = { brave: 'BRAVE_API_KEY', tavily: 'TAVILY_API_KEY' } as const;

const service = (baseUrl: string) =>
  z.strictObject({ baseUrl: z.url({ protocol: /^https?$/ }).default(baseUrl) }).prefault({});

export const searchSection = defineSection(
  'search',
  z
    .strictObject({
      brave: service('https://api.search.brave.com'),
      tavily: service('https://api.tavily.com'),
      timeoutSeconds: z.number().positive().max(60).default(20),
    })
    .prefault({}),
  // The key goes wherever the address points.
  (before, after) => PROVIDERS.some((name) => before[name].baseUrl !== after[name].baseUrl),
);

export const keyOf = (bot: Bot, provider: Provider): string => bot.settings.env[KEY_NAMES[provider]]?.trim() ?? '';

export const configured = (bot: Bot): Provider[] => PROVIDERS.filter((provider) => keyOf(bot, provider));

export const timeoutOf = (bot: Bot): number => Math.ceil(bot.settings.section(searchSection).timeoutSeconds * 1000);
