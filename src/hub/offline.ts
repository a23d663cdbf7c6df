import { existsSync, mkdirSync } from 'node:fs';
import { FarhandError } from '../core/errors.ts';
import { readHubConfig } from '../state/config.ts';
import { createLogger } from '../state/log.ts';
import { botPaths, DEFAULT_BOT, listBots } from '../state/paths.ts';
import type { Bot } from '../tools/bot.ts';
import { createEnginePool, enginePorts, openHubDatabase } from './engine-pool.ts';
import { CAPABILITIES, CHANNELS } from './parts.ts';
import { WiredBot } from './wired-bot.ts';

export const unknownBot = (home: string, name: string): FarhandError =>
  new FarhandError(
    'not_found',
    `There is no bot "${name}". Name one with --bot: ${listBots(home).join(', ') || DEFAULT_BOT}.`,
  );

/** A bot for a process that is not the hub: no lock, no recovery, no channels and no sessions. */
export function openOfflineBot(home: string, name: string): Bot {
  const { folder } = botPaths(home, name);
  if (!existsSync(folder) && (name !== DEFAULT_BOT || listBots(home).length)) throw unknownBot(home, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const config = readHubConfig(home);
  const log = createLogger((line) => process.stderr.write(line));
  const pool = createEnginePool(config, {
    ports: async () => enginePorts(home, openHubDatabase(home), log),
    mcpUrl: async () => '',
  });
  const bots = new Map<string, Bot>();
  const bot = new WiredBot({ home, config, capabilities: CAPABILITIES, channels: CHANNELS, bots }, name, pool, log);
  bots.set(name, bot);
  return bot;
}
