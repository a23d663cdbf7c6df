import { basename } from 'node:path';
import { execa, type Result } from 'execa';
import { FarhandError } from '../core/errors.ts';
import type { Bot } from './bot.ts';

/** Programs that a capability runs once. execa is heavy, so reach this file only through `import()`. */

const MAX_OUTPUT_BYTES = 8 * 2 ** 20;

/** A program that ran and did not succeed. */
export class ProgramFailed extends Error {
  constructor(
    program: string,
    status: number | string | undefined,
    readonly complaint: string,
  ) {
    super(`${basename(program)} ended with ${status}. ${complaint.trim().split('\n').at(-1)}`.trim());
  }
}

/** The user's environment less farhand's secrets, and a process group of its own. */
const setting = ({ paths, settings }: Bot) =>
  ({
    cwd: paths.folder,
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => !settings.rules.secrets.includes(name))),
    extendEnv: false,
    detached: true,
    stdin: 'ignore',
    reject: false,
  }) as const;

/** `finished` rejects unless the program succeeds. The signal ends its children too, which execa would leave. */
function start(bot: Bot, [program = '', ...args]: string[], signal: AbortSignal, keepOutput: boolean) {
  signal.throwIfAborted();
  const buffering = { buffer: { stdout: keepOutput }, maxBuffer: MAX_OUTPUT_BYTES };
  const child = execa(program, args, { ...setting(bot), ...buffering, cancelSignal: signal, killSignal: 'SIGKILL' });
  const endGroup = () => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // All of it has ended already.
    }
  };
  signal.addEventListener('abort', endGroup);
  const judge = ({ stdout, stderr, ...end }: Result) => {
    signal.removeEventListener('abort', endGroup);
    signal.throwIfAborted();
    if (!child.pid) throw new FarhandError('not_configured', `${program} could not start (${end.code}).`);
    if (end.isMaxBuffer)
      throw new FarhandError('over_limit', `${basename(program)} printed over ${MAX_OUTPUT_BYTES / 2 ** 20} MB.`);
    if (end.failed) throw new ProgramFailed(program, end.exitCode ?? end.signal, String(stderr));
    return { output: String(stdout), complaint: String(stderr) };
  };
  return { child, finished: child.then(judge) };
}

/** What a program prints. */
export async function runProgram(bot: Bot, command: string[], limitMs: number, stop?: AbortSignal): Promise<string> {
  const late = AbortSignal.timeout(limitMs);
  try {
    return (await start(bot, command, AbortSignal.any(stop ? [stop, late] : [late]), true).finished).output;
  } catch (error) {
    if (!late.aborted) throw error;
    throw new FarhandError('timeout', `${basename(command[0] ?? '')} did not finish in time.`);
  }
}

/** The same, as fast as it is read. `complained` is called if it succeeded and yet wrote to its standard error. */
export async function* streamProgram(bot: Bot, command: string[], signal: AbortSignal, complained: () => void) {
  const { child, finished } = start(bot, command, signal, false);
  // A reader that leaves early has no use for the ending.
  finished.catch(() => {});
  try {
    yield* child.stdout as AsyncIterable<Buffer>;
  } catch (error) {
    await finished;
    throw error;
  }
  if ((await finished).complaint) complained();
}

/** Runs a shell line that may outlive the hub. Resolves with the problem, if it fails while the hub still runs. */
export async function startDaemon(bot: Bot, line: string): Promise<string | undefined> {
  const child = execa(line, { ...setting(bot), shell: true, stdout: 'ignore', stderr: 'ignore' });
  child.unref();
  const { failed, code, exitCode, signal } = await child;
  return failed ? String(code ?? exitCode ?? signal) : undefined;
}
