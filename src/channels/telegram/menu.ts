import type { ChannelPorts } from '../../core/channel.ts';
import { excerpt } from '../../core/markdown-text.ts';
import type { Client } from './client.ts';

const MOST_COMMANDS = 100;

/** Sets the command menu, unless this bot already has this one. */
export async function syncMenu(client: Client, ports: ChannelPorts): Promise<void> {
  const commands = ports
    .commands()
    .filter(({ name }) => /^[a-z0-9_]{1,32}$/.test(name))
    .slice(0, MOST_COMMANDS)
    .map(({ name, summary }) => ({ command: name, description: excerpt(summary[ports.locale()], 256) || name }));
  const key = `menu:${(await client.me()).id}`;
  if (JSON.stringify(ports.store.get(key)) === JSON.stringify(commands)) return;
  await client.api.setMyCommands(commands);
  ports.store.set(key, commands);
}
