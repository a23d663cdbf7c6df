import { appendFileSync, existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { LogFields, Logger } from '../core/ports.ts';
import { redact } from '../core/secrets.ts';

/** Secrets are removed by value, so one inside an SDK's error message is caught too. */
export function createLogger(write: (line: string) => void, context: LogFields = {}): Logger {
  const at = (level: string) => (message: string, fields?: LogFields) =>
    write(`${redact(JSON.stringify({ time: new Date().toISOString(), level, message, ...context, ...fields }))}\n`);
  return {
    info: at('info'),
    warn: at('warn'),
    error: at('error'),
    child: (fields) => createLogger(write, { ...context, ...fields }),
  };
}

const MAX_LOG_BYTES = 5 * 1024 * 1024;
const OLD_LOGS = 3;

export const logFile = (home: string, name = 'hub'): string => join(home, 'logs', `${name}.log`);

/** Makes the file's folder, and moves a full file to `.1`, that one to `.2` and so on. */
export function makeRoomInLog(file: string): void {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  if ((size ?? 0) < MAX_LOG_BYTES) return;
  for (let age = OLD_LOGS; age > 0; age--) {
    const younger = age > 1 ? `${file}.${age - 1}` : file;
    if (existsSync(younger)) renameSync(younger, `${file}.${age}`);
  }
}

export const rotatingWriter = (file: string) => (line: string) => {
  try {
    makeRoomInLog(file);
    appendFileSync(file, line, { mode: 0o600 });
  } catch {
    // A full disk must not turn a logged problem into a crash.
  }
};
