import { LarkApi } from '../../channels/lark/api.ts';
import { lark } from '../../channels/lark/index.ts';
import { FarhandError } from '../../core/errors.ts';
import type { Bot } from '../bot.ts';

const clients = new WeakMap<Bot, { signature: string; api: LarkApi }>();

/** The bot's client, which keeps its token from call to call. It needs no hub. */
export function apiOf(bot: Bot): LarkApi {
  const config = bot.channelConfig(lark);
  if (!config) throw new FarhandError('not_configured', 'Lark is not set up. Run: farhand setup lark');
  const { domain, proxy } = config.settings;
  const signature = JSON.stringify([domain, proxy, config.env]);
  const known = clients.get(bot);
  if (known?.signature === signature) return known.api;
  const api = new LarkApi(config, () => bot.locale);
  clients.set(bot, { signature, api });
  return api;
}
