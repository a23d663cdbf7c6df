import * as z from 'zod';
import { accessLists } from '../../core/access-lists.ts';
import type { ChannelConfig } from '../../core/channel.ts';
import { proxySetting } from '../shared/proxy.ts';

const BRANDS: Record<string, string> = { feishu: 'feishu.cn', lark: 'larksuite.com' };

export const larkSettings = z.strictObject({
  ...accessLists(
    { pattern: /^ou_\w+$/, expected: 'an open_id like ou_7d8a6e6df7621556' },
    { pattern: /^oc_\w+$/, expected: 'a chat id like oc_a0553eda9014c201' },
  ),
  domain: z
    .string()
    .refine(
      (value) => Object.hasOwn(BRANDS, value) || (/^https?:\/\//.test(value) && URL.canParse(value)),
      'must be "feishu", "lark" or a URL',
    )
    .default('feishu'),
  proxy: proxySetting,
  /** With this, events arrive by HTTP instead of over the long connection. */
  webhook: z
    .strictObject({
      port: z.int().min(1).max(65_535),
      host: z.string().default('127.0.0.1'),
      path: z.string().startsWith('/').default('/lark'),
    })
    .optional(),
  meetings: z
    .strictObject({
      enabled: z.boolean().default(false),
      /** A word that addresses the bot, beside its name. */
      trigger: z.string().min(2).optional(),
    })
    .prefault({}),
});

export type LarkSettings = z.output<typeof larkSettings>;
export type LarkConfig = ChannelConfig<LarkSettings>;

/** The origin of one of the vendor's services. A domain given as a URL serves them all. */
export function originOf(domain: string, service: 'open' | 'accounts' | 'applink' | 'www'): string {
  return Object.hasOwn(BRANDS, domain) ? `https://${service}.${BRANDS[domain]}` : domain.replace(/\/+$/, '');
}
