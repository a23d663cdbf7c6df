import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { FarhandError, messageOf } from '../../../core/errors.ts';
import type { Bot } from '../../bot.ts';

const COMPLAINT_TAIL = 2000;
const MAX_OUTPUT_BYTES = 8 * 2 ** 20;

/** The user's environment less farhand's secrets. */
export const programEnv = ({ settings }: Bot): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !settings.rules.secrets.includes(name)));

/** A program that ran and did not succeed. */
export class ProgramFailed extends Error {
  constructor(
    program: string,
    status: number | string | null,
    readonly complaint: string,
  ) {
    super(`${basename(program)} ended with ${status}. ${complaint.trim().split('\n').at(-1)}`.trim());
  }
}

export interface RunOptions {
  signal: AbortSignal;
  /** How long it may print nothing while somebody waits for it. */
  quietMs: number;
  /** Called if it succeeded and yet wrote to its standard error. */
  complained?(): void;
}

/** What a program prints. It and its children end with the signal, or when the reader leaves. */
export async function* outputOf(
  bot: Bot,
  [program = '', ...args]: string[],
  options: RunOptions,
): AsyncGenerator<Buffer> {
  const { signal, quietMs } = options;
  signal.throwIfAborted();
  const child = spawn(program, args, {
    cwd: bot.paths.folder,
    env: programEnv(bot),
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  let complaint = '';
  let failure: Error | undefined;
  let closed = false;
  child.stderr.setEncoding('utf8').on('data', (text) => {
    complaint = (complaint + text).slice(-COMPLAINT_TAIL);
  });
  child.on('error', (error) => {
    failure ??= new FarhandError('not_configured', `${program} could not start (${messageOf(error)}).`);
  });
  const status = new Promise<number | string | null>((resolve) =>
    child.once('close', (code, name) => {
      closed = true;
      resolve(code ?? name);
    }),
  );
  const end = () => {
    try {
      if (child.pid && !closed) process.kill(-child.pid, 'SIGKILL');
    } catch {
      child.kill('SIGKILL');
    }
    for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
  };
  const giveUp = () => {
    failure ??= new FarhandError('timeout', `${basename(program)} did not finish in time.`);
    end();
  };

  let watchdog = setTimeout(giveUp, quietMs);
  signal.addEventListener('abort', end);
  try {
    for await (const chunk of child.stdout) {
      clearTimeout(watchdog);
      yield chunk;
      watchdog = setTimeout(giveUp, quietMs);
    }
    if ((await status) !== 0) throw new ProgramFailed(program, await status, complaint);
    if (complaint) options.complained?.();
  } catch (error) {
    throw signal.reason ?? failure ?? error;
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener('abort', end);
    end();
  }
}

/** All of a program's or a service's answer, as text. */
export async function textFrom(source: AsyncIterable<Buffer>, maxBytes = MAX_OUTPUT_BYTES): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > maxBytes) throw new FarhandError('over_limit', `Its answer was over ${maxBytes / 2 ** 20} MB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
