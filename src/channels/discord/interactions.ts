import { createHash } from 'node:crypto';
import {
  type API,
  type APIInteraction,
  ApplicationCommandOptionType,
  ApplicationCommandType,
  InteractionType,
  MessageFlags,
  type RESTPutAPIApplicationCommandsJSONBody,
} from '@discordjs/core';
import type { ChannelPorts } from '../../core/channel.ts';
import { messageOf } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import { promptly } from './api.ts';
import { dataOf } from './buttons.ts';
import type { Directory } from './directory.ts';
import { senderOf, sentAtOf } from './inbound.ts';
import { escapeText } from './markup.ts';
import { texts } from './texts.ts';

const COMMAND_NAME = /^[a-z0-9_-]{1,32}$/;
const MAX_COMMANDS = 100;
const MAX_DESCRIPTION = 100;
const MAX_FLASH = 900;

/** Registers the hub's commands as slash commands. Discord rations this, so only when they have changed. */
export async function syncCommands(api: API, ports: ChannelPorts, application: string): Promise<void> {
  const described = (name: string, en: string, zh: string) => ({
    name,
    description: excerpt(en, MAX_DESCRIPTION) || name,
    description_localizations: { 'zh-CN': excerpt(zh, MAX_DESCRIPTION) || name },
  });
  const commands: RESTPutAPIApplicationCommandsJSONBody = ports
    .commands()
    .filter(({ name }) => COMMAND_NAME.test(name))
    .slice(0, MAX_COMMANDS)
    .map(({ name, summary }) => ({
      ...described(name, summary.en, summary.zh),
      options: [
        { type: ApplicationCommandOptionType.String, ...described('args', texts.en.arguments, texts.zh.arguments) },
      ],
    }));
  const digest = createHash('sha256')
    .update(JSON.stringify([application, commands]))
    .digest('hex');
  if (ports.store.get('commands') === digest) return;
  await api.applicationCommands.bulkOverwriteGlobalCommands(application, commands, promptly());
  ports.store.set('commands', digest);
}

/** Commits a press or a slash command, then answers it. Discord allows three seconds and never delivers it again. */
export async function handleInteraction(
  interaction: APIInteraction,
  api: API,
  ports: ChannelPorts,
  directory: Directory,
): Promise<void> {
  const { id, token } = interaction;
  const flash = await commit(interaction, ports, directory).catch((error) => {
    ports.log.warn('Could not accept an interaction', { error: messageOf(error) });
    return texts[ports.locale()].notAccepted;
  });
  if (!flash) return api.interactions.deferMessageUpdate(id, token, {}, promptly()).then(() => {});
  const reply = {
    content: escapeText(excerpt(flash, MAX_FLASH)),
    // Only the sender sees it, so a stranger makes no noise in a server.
    flags: MessageFlags.Ephemeral | MessageFlags.SuppressEmbeds,
    allowed_mentions: { parse: [] },
  };
  await api.interactions.reply(id, token, reply, promptly());
}

async function commit(
  interaction: APIInteraction,
  ports: ChannelPorts,
  directory: Directory,
): Promise<string | undefined> {
  const { id, member, channel } = interaction;
  const user = member?.user ?? interaction.user;
  if (!user || !channel) throw new Error('The interaction names no sender or channel.');
  const sender = senderOf(user, member?.nick);
  if (interaction.type === InteractionType.MessageComponent) {
    return ports.press({ id, sender, data: dataOf(interaction.data.custom_id) });
  }
  if (
    interaction.type !== InteractionType.ApplicationCommand ||
    interaction.data.type !== ApplicationCommandType.ChatInput
  ) {
    throw new Error('The bot offers no such interaction.');
  }

  if (!interaction.guild_id) directory.learnPrivate(channel.id, user.id);
  const words = (interaction.data.options ?? []).flatMap((option) => ('value' in option ? [option.value] : []));
  const text = [`/${interaction.data.name}`, ...words].join(' ');
  const where = await directory.whereIs(channel.id);
  await ports.receive([
    { kind: 'message', id, ...where, sender, sentAt: sentAtOf(id), text, addressed: true, attachments: [] },
  ]);
  return text;
}
