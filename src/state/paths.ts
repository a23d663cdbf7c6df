import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { FarhandError } from '../core/errors.ts';

export const DEFAULT_BOT = 'default';
const BOT_NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/i;

export const homeFolder = (): string => resolve(process.env.FARHAND_HOME || join(homedir(), '.farhand'));

export type BotPaths = ReturnType<typeof botPaths>;

export function botPaths(home: string, name: string) {
  if (!BOT_NAME.test(name)) {
    throw new FarhandError('invalid_input', `"${name}" cannot name a bot. Use up to 40 letters, digits, - and _.`);
  }
  const folder = join(home, 'bots', name);
  return {
    home,
    folder,
    config: join(folder, 'config.json'),
    env: join(folder, '.env'),
    instructions: join(folder, 'agent.md'),
    database: join(folder, 'state.db'),
    workspace: join(folder, 'workspace'),
    /** One folder for each user's private chat. */
    userWorkspaces: join(folder, 'workspaces'),
    /** Copies of the files that wait to be sent. */
    outbox: join(folder, 'outbox'),
  };
}

export function listBots(home: string): string[] {
  const folder = join(home, 'bots');
  if (!existsSync(folder)) return [];
  const entries = readdirSync(folder, { withFileTypes: true });
  return entries.filter((entry) => !entry.isFile() && !entry.name.startsWith('.')).map((entry) => entry.name);
}

/** The bot that a command without `--bot` means: the only one there is, else the default one. */
export function impliedBot(home: string): string {
  const [only, ...others] = listBots(home);
  return only && !others.length ? only : DEFAULT_BOT;
}
