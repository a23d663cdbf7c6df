import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** What the CLI and the hub tell each other through a home's files. */

/** In place of a bot's name, for a call about the whole hub. The hub first makes its bots match the folders. */
export const ANY_BOT = '*';

/** It holds the id of a process that is moving the bot's folder. The hub keeps the bot closed while that one lives. */
export const holdFile = (home: string, name: string): string => join(home, 'bots', `.hold-${name}`);

/** It holds the time at which the bot was restored, until the hub has dropped the work that the backup caught open. */
export const restoredMark = (botFolder: string): string => join(botFolder, '.restored');

function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The process that a file names, if it still runs. */
export function livePidIn(file: string): number | undefined {
  const pid = existsSync(file) ? Number(readFileSync(file, 'utf8')) : 0;
  return isAlive(pid) ? pid : undefined;
}

export const isHeld = (home: string, name: string): boolean => livePidIn(holdFile(home, name)) !== undefined;
