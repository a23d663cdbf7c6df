import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Engine, EnginePorts, Launch } from '../../core/engine.ts';
import { EngineError } from '../../core/engine-events.ts';
import { messageOf, systemCodeOf } from '../../core/errors.ts';
import type { Check } from '../../core/ports.ts';
import { runBriefly } from '../process/checks.ts';
import { terminal } from './index.ts';
import { TerminalSession } from './session.ts';
import { Shell } from './shell.ts';

const SHELL_ID = /^sh-[0-9a-f]{12}$/;
/** Start-up files can be slow, or wait for input. */
const FIRST_PROMPT_MS = 10_000;

const shellIsGone = () =>
  new EngineError({ kind: 'session', detail: 'That shell is no longer running, as after a reboot.' });

/** Text typed before the first prompt would show twice, and that prompt would pass for the end of the command. */
function firstPrompt(shell: Shell): Promise<void> {
  let deadline: NodeJS.Timeout;
  return new Promise<void>((resolve, reject) => {
    deadline = setTimeout(resolve, FIRST_PROMPT_MS);
    const look = () =>
      shell.look().then((view) => {
        if (view.ended) reject(new Error(`The shell did not start: ${view.screen.slice(-2).join(' ')}`));
        else if (view.prompt) resolve();
      }, reject);
    shell.watch(look);
    void shell.gone.then(reject);
    void look();
  }).finally(() => clearTimeout(deadline));
}

async function check(launch: Launch): Promise<Check[]> {
  const name = terminal.title;
  const { ok, output } = await runBriefly(launch, ['-V']);
  if (!ok) return [{ name, status: 'fail', detail: `${launch.command} did not run`, fix: terminal.fixes.install }];
  if (!/^tmux ([12]\.|3\.[01](?!\d))/.test(output)) return [{ name, status: 'ok', detail: output }];
  return [{ name, status: 'fail', detail: `${output} is too old`, fix: 'Install tmux 3.2 or later.' }];
}

export function createTerminal(ports: EnginePorts): Engine {
  const folder = join(ports.folder, 'terminal');
  const endedKey = (id: string) => `terminal/ended/${id}`;

  return {
    async open({ launch, cwd, resume }, emit) {
      // After a shell that the owner ended, a new one is no news.
      const resumed = resume && !ports.store.get(endedKey(resume.id)) ? resume.id : undefined;
      if (resumed !== undefined && (resume?.fork || !SHELL_ID.test(resumed) || !existsSync(join(folder, resumed)))) {
        throw shellIsGone();
      }
      const id = resumed ?? `sh-${randomBytes(6).toString('hex')}`;
      const shell = new Shell(launch, folder, id, resumed ? undefined : cwd);
      try {
        await (resumed ? shell.look() : firstPrompt(shell));
      } catch (error) {
        await (resumed ? shell.detach() : shell.end());
        if (systemCodeOf(error) === 'ENOENT') {
          throw new EngineError({ kind: 'missing', detail: `${launch.command} was not found.` });
        }
        throw resumed ? shellIsGone() : new EngineError({ kind: 'crashed', detail: messageOf(error) });
      }
      if (resumed) emit({ type: 'session', id });
      const hooks = {
        emit,
        used() {
          emit({ type: 'session', id });
          if (resume) ports.store.delete(endedKey(resume.id));
        },
        ended: () => ports.store.set(endedKey(id), true),
      };
      return new TerminalSession(shell, hooks, resumed ? await shell.recall() : undefined);
    },
    async discard(launch, id) {
      if (SHELL_ID.test(id) && existsSync(join(folder, id))) await new Shell(launch, folder, id).end();
      ports.store.delete(endedKey(id));
    },
    check,
    async close() {},
  };
}
