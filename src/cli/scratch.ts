import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { FarhandError, systemCodeOf } from '../core/errors.ts';

const SIGNALS = ['SIGINT', 'SIGTERM'];

/** Does work in a private folder, which may hold secrets and so goes however the work ends. */
export async function inScratch<Result>(prefix: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  mkdirSync(dirname(prefix), { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(prefix);
  const clear = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  const quit = () => process.exit(1);
  process.on('exit', clear);
  for (const signal of SIGNALS) process.on(signal, quit);
  try {
    return await work(folder);
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    throw new FarhandError(
      'unavailable',
      'The disk is full or failing, so nothing was changed. Free some space and retry.',
    );
  } finally {
    for (const signal of SIGNALS) process.off(signal, quit);
    process.off('exit', clear);
    clear();
  }
}

export const isDiskFull = (error: unknown): boolean =>
  /^(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL|SQLITE_IOERR(_WRITE)?)$/.test(systemCodeOf(error) ?? '');
