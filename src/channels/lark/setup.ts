import { registerApp } from '@larksuiteoapi/node-sdk';
import { renderUnicodeCompact } from 'uqr';
import type { SetupDialogue, SetupResult } from '../../core/channel.ts';
import { FarhandError, messageOf } from '../../core/errors.ts';
import { LarkApi } from './api.ts';
import { identify } from './identity.ts';
import { CARD_CALLBACK, featuresOf, PERSON_SCOPES } from './scopes.ts';
import { type LarkConfig, type LarkSettings, larkSettings, originOf } from './settings.ts';

/** Lets `farhand doctor` read which events are subscribed. */
const SCOPE_OWN_SETTINGS = 'application:application:self_manage';

async function registerByQrCode(dialogue: SetupDialogue, settings: LarkSettings): Promise<SetupResult> {
  const features = featuresOf(settings);
  const events = features.flatMap((feature) => feature.events ?? []).filter((event) => event !== CARD_CALLBACK);
  const ownHost = URL.canParse(settings.domain) ? new URL(settings.domain).host : undefined;
  const app = await registerApp({
    domain: new URL(originOf(settings.domain, 'accounts')).host,
    larkDomain: ownHost,
    source: 'farhand',
    addons: {
      scopes: { tenant: [...features.flatMap((feature) => feature.scopes), SCOPE_OWN_SETTINGS], user: PERSON_SCOPES },
      events: { items: { tenant: events } },
      callbacks: { items: [CARD_CALLBACK] },
    },
    onQRCodeReady: ({ url }) =>
      dialogue.say(`Scan this with Lark or Feishu, or open the link:\n${renderUnicodeCompact(url)}\n${url}`),
  }).catch((error: { code?: string; description?: string }) => {
    const reason = error.description ? `${error.code}: ${error.description}` : messageOf(error);
    throw new FarhandError('failed', `No app was registered (${reason}). Try again, or pass --app-id.`);
  });
  const owner = app.user_info?.open_id;
  return {
    secrets: { LARK_APP_ID: app.client_id, LARK_APP_SECRET: app.client_secret },
    settings: {
      domain: ownHost ? settings.domain : (app.user_info?.tenant_brand ?? settings.domain),
      owners: owner ? [owner] : [],
    },
  };
}

export async function setUp(dialogue: SetupDialogue, current: LarkConfig): Promise<SetupResult> {
  const { appId, appSecret, owner, domain = current.settings.domain } = dialogue.flags;
  const parsed = larkSettings.safeParse({ ...current.settings, domain, owners: owner ? [owner] : [] });
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new FarhandError(
      'invalid_input',
      `${issue?.path[0] === 'domain' ? '--domain' : '--owner'} ${issue?.message}`,
    );
  }
  const settings = parsed.data;
  if (!appId && !appSecret) return registerByQrCode(dialogue, settings);

  const secrets = {
    LARK_APP_ID: (await dialogue.ask('appId', 'App ID')).trim(),
    LARK_APP_SECRET: (await dialogue.ask('appSecret', 'App Secret', { secret: true })).trim(),
  };
  const bot = await identify(new LarkApi({ settings, env: { ...current.env, ...secrets } }));
  dialogue.say(`Found ${bot.name}. \`farhand doctor\` lists any scopes and events that it still needs.`);
  return { secrets, settings: { domain, owners: settings.owners } };
}
