import { messageOf } from '../../core/errors.ts';
import type { Check } from '../../core/ports.ts';
import { LarkApi, path } from './api.ts';
import { grantedScopes, identify } from './identity.ts';
import { type Feature, featuresOf, importJson, isGranted } from './scopes.ts';
import type { LarkConfig } from './settings.ts';
import { webhookProblem } from './webhook.ts';

interface App {
  online_version_id?: string;
  callback_info?: { subscribed_callbacks?: string[] };
}

async function subscribedEvents(api: LarkApi): Promise<Set<string>> {
  const query = { lang: 'en_us' };
  const appPath = path`application/v6/applications/${api.appId}`;
  const { app } = await api.call<{ app: App }>('GET', appPath, { query });
  if (!app.online_version_id) throw new Error('The app has no published version.');
  const { app_version: version } = await api.call<{ app_version: { event_infos?: { event_type: string }[] } }>(
    'GET',
    appPath + path`/app_versions/${app.online_version_id}`,
    { query },
  );
  const events = version.event_infos?.map((event) => event.event_type) ?? [];
  return new Set([...events, ...(app.callback_info?.subscribed_callbacks ?? [])]);
}

async function checkMissing(
  name: string,
  features: Feature[],
  read: () => Promise<(feature: Feature) => string[]>,
  fix: (missing: string[]) => string,
): Promise<Check> {
  try {
    const missingOf = await read();
    const lacking = features.filter((feature) => missingOf(feature).length > 0);
    if (lacking.length === 0) return { name, status: 'ok', detail: 'none missing' };
    return {
      name,
      status: lacking.some((feature) => feature.essential) ? 'fail' : 'warn',
      detail: `missing ${lacking.map((feature) => `${missingOf(feature).join(', ')} (${feature.name})`).join('; ')}`,
      fix: fix(lacking.flatMap(missingOf)),
    };
  } catch (error) {
    return { name, status: 'warn', detail: 'could not be read', fix: messageOf(error) };
  }
}

export async function checkApp(config: LarkConfig): Promise<Check[]> {
  const api = new LarkApi(config);
  const features = featuresOf(config.settings);
  let botName: string;
  try {
    botName = (await identify(api)).name;
  } catch (error) {
    const fix = 'Mend that, or run `farhand setup lark` again.';
    return [{ name: 'Lark app', status: 'fail', detail: messageOf(error), fix }];
  }

  const scopes = checkMissing(
    'Lark scopes',
    features,
    async () => {
      const granted = await grantedScopes(api);
      return (feature) => feature.scopes.filter((scope) => !isGranted(scope, granted));
    },
    (missing) => `Import this at ${api.consoleLink('auth')} and publish a new version: ${importJson(missing)}`,
  );
  const events = checkMissing(
    'Lark events',
    features,
    async () => {
      const subscribed = await subscribedEvents(api);
      return (feature) => feature.events?.filter((event) => !subscribed.has(event)) ?? [];
    },
    (missing) => `Subscribe to ${missing.join(', ')} at ${api.consoleLink('event')} and publish a new version.`,
  );
  const checks: Check[] = [{ name: 'Lark app', status: 'ok', detail: botName }, await scopes, await events];
  const problem = config.settings.webhook && webhookProblem(config.env);
  if (problem) checks.push({ name: 'Lark webhook', status: 'fail', detail: 'not listening', fix: problem });
  return checks;
}
