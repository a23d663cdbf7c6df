import type { ChannelConfig, SetupDialogue, SetupResult } from '../../core/channel.ts';
import { FarhandError } from '../../core/errors.ts';
import type { Check } from '../../core/ports.ts';
import { type Client, cleanToken, createClient } from './client.ts';
import { diagnose, failureOf } from './failures.ts';
import { type Settings, settings, TOKEN_NAME } from './settings.ts';
import { texts } from './texts.ts';

/** Never polls, which would take messages from a running hub. */
async function inspect(client: Client) {
  const [me, webhook] = await Promise.all([client.me(), client.api.getWebhookInfo()]);
  return { me, hasWebhook: Boolean(webhook.url) };
}

export async function check(config: ChannelConfig<Settings>): Promise<Check[]> {
  const name = 'Telegram';
  const client = createClient(config);
  try {
    const { me, hasWebhook } = await inspect(client);
    const checks: Check[] = [
      hasWebhook ? { name, status: 'fail', ...texts.en.webhook } : { name, status: 'ok', detail: `@${me.username}` },
    ];
    if (config.settings.groups.length > 0 && !me.can_read_all_group_messages) {
      checks.push({
        name: 'Telegram groups',
        status: 'warn',
        detail: 'Privacy mode hides plain @mentions in groups where the bot is not an admin.',
        fix: 'Make the bot an admin, or send /setprivacy to @BotFather, choose Disable, and add the bot again.',
      });
    }
    return checks;
  } catch (error) {
    return [{ name, status: 'fail', ...diagnose(failureOf(error), texts.en) }];
  } finally {
    client.close();
  }
}

export async function setup(dialogue: SetupDialogue, current: ChannelConfig<Settings>): Promise<SetupResult> {
  const { owner, apiRoot } = dialogue.flags;
  const given = settings.safeParse({ owners: owner ? [owner] : [], apiRoot: apiRoot ?? current.settings.apiRoot });
  if (!given.success) {
    const [issue] = given.error.issues;
    throw new FarhandError(
      'invalid_input',
      `${issue?.path[0] === 'owners' ? '--owner' : '--api-root'} ${issue?.message}.`,
    );
  }

  // With only an owner or an address to add, the token that is already there will do.
  const kept = (owner || apiRoot) && !dialogue.flags.token ? current.env[TOKEN_NAME] : undefined;
  if (!kept && !dialogue.flags.token) dialogue.say('In Telegram, send /newbot to @BotFather. It answers with a token.');
  const token = cleanToken(kept || (await dialogue.ask('token', 'Bot token', { secret: true })));
  if (!/^\d+:[\w-]+$/.test(token)) {
    throw new FarhandError('invalid_input', 'That is not a bot token. One looks like 123456789:AAE…, from @BotFather.');
  }

  const client = createClient({
    settings: { ...current.settings, apiRoot: given.data.apiRoot },
    env: { ...current.env, [TOKEN_NAME]: token },
  });
  try {
    const { me, hasWebhook } = await inspect(client);
    if (hasWebhook) {
      await client.api.deleteWebhook();
      dialogue.say("Removed the bot's webhook, so that its messages come here.");
    }
    dialogue.say(`The token works. Your bot is at https://t.me/${me.username}`);
  } catch (error) {
    const failure = failureOf(error);
    const { detail, fix } = diagnose(failure, texts.en);
    throw new FarhandError(failure.code === 401 ? 'invalid_input' : 'unavailable', `${detail} ${fix}`);
  } finally {
    client.close();
  }
  return {
    secrets: { [TOKEN_NAME]: token },
    settings: { ...(owner && { owners: given.data.owners }), ...(apiRoot && { apiRoot }) },
  };
}
