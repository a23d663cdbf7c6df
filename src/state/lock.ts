import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { FarhandError, systemCodeOf } from '../core/errors.ts';
import { readHubAddress } from './hub-address.ts';

/** Makes this process the only hub of a home. The system frees the lock however the process ends. */
export function lockHome(home: string): { release(): void } {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const lock = new Sqlite(join(home, 'hub.lock'), { timeout: 0 });
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    if (systemCodeOf(error) !== 'SQLITE_BUSY') throw error;
    const pid = readHubAddress(home)?.pid;
    const advice = 'Stop it first, or set FARHAND_HOME to another folder.';
    throw new FarhandError(
      'conflict',
      `A hub${pid ? ` (process ${pid})` : ''} is already running in ${home}. ${advice}`,
    );
  }
  return { release: () => lock.close() };
}
