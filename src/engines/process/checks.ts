import { execFile } from 'node:child_process';
import type { EngineDefinition, Launch } from '../../core/engine.ts';
import type { Check } from '../../core/ports.ts';

/** Runs one of the program's short commands. */
export function runBriefly({ command, env }: Launch, args: string[]): Promise<{ ok: boolean; output: string }> {
  return new Promise((resolve) => {
    const child = execFile(command, args, { env, timeout: 30_000, killSignal: 'SIGKILL' }, (error, output) =>
      resolve({ ok: !error, output: output.trim() }),
    );
    child.stdin?.end();
  });
}

/** The doctor's lines for an engine: its version, and if it is installed, whether `loggedIn` holds. */
export async function checkProgram(
  { title, fixes }: EngineDefinition,
  launch: Launch,
  loggedIn?: () => Promise<boolean>,
): Promise<Check[]> {
  const version = await runBriefly(launch, ['--version']);
  if (!version.ok)
    return [{ name: title, status: 'fail', detail: `${launch.command} did not run`, fix: fixes.install }];
  const installed: Check = { name: title, status: 'ok', detail: version.output.split('\n')[0] ?? '' };
  if (!loggedIn) return [installed];
  const name = `${title} login`;
  return (await loggedIn())
    ? [installed, { name, status: 'ok', detail: 'credentials found' }]
    : [installed, { name, status: 'fail', detail: 'not logged in', fix: fixes.login }];
}
