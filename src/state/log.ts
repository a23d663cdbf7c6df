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
