import * as z from 'zod';
import { accessLists } from '../../core/access-lists.ts';
import { proxySetting } from '../shared/proxy.ts';

export const TOKEN_NAME = 'TELEGRAM_BOT_TOKEN';

export const settings = z.strictObject({
  ...accessLists(
    { pattern: /^[1-9]\d*$/, expected: 'a numeric Telegram id like 700100200' },
    { pattern: /^-[1-9]\d*$/, expected: "a Telegram group's id like -1001234567890" },
  ),
  apiRoot: z
    .string()
    .refine((url) => /^https?:\/\//.test(url) && URL.canParse(url), 'must be a URL like http://127.0.0.1:8081')
    .default('https://api.telegram.org'),
  proxy: proxySetting,
});

export type Settings = z.infer<typeof settings>;
