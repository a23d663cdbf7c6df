import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { promisify } from 'node:util';

/**
 * Every engine's environment holds a random mark under this name, which its descendants inherit however they
 * detach. Unlike a pid, a mark is never reused.
 */
export const MARK_VARIABLE = 'FARHAND_PROCESS';
const MARK = new RegExp(`(?:^|[\\0 ])${MARK_VARIABLE}=([\\w.-]+)`);

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** With the pid, names one process for good. */
  started: string;
  mark?: string;
}

/** Every live process that this user can see. */
export const processTable = (): Promise<ProcessRow[]> => (process.platform === 'linux' ? fromProc() : fromPs());

async function fromProc(): Promise<ProcessRow[]> {
  // A process may end at any moment, and another user's environment is unreadable.
  const read = (pid: string, file: string) => readFile(`/proc/${pid}/${file}`, 'latin1').catch(() => '');
  const rows: ProcessRow[] = [];
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  const readSome = async () => {
    for (let pid = pids.pop(); pid; pid = pids.pop()) {
      const stat = await read(pid, 'stat');
      const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      // Kernel threads have no process group.
      if (!stat || state === 'Z' || (group === '0' && parent === '2')) continue;
      const mark = MARK.exec(await read(pid, 'environ'))?.[1];
      rows.push({ pid: Number(pid), parent: Number(parent), group: Number(group), started: rest[16] ?? '', mark });
    }
  };
  await Promise.all(Array.from({ length: 8 }, readSome));
  return rows;
}

async function fromPs(): Promise<ProcessRow[]> {
  const columns = 'pid=,ppid=,pgid=,stat=,lstart=,command=';
  const options = { maxBuffer: 256 * 1024 * 1024, env: { LC_ALL: 'C' } };
  return parsePs((await promisify(execFile)('/bin/ps', ['-axEww', '-o', columns], options)).stdout);
}

/** Reads BSD `ps`, whose `-E` puts the environment after the command. */
export function parsePs(output: string): ProcessRow[] {
  return [...output.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.{24})(.*)$/gm)].map(
    ([, pid, parent, group, started = '', command = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started,
      mark: MARK.exec(command)?.[1],
    }),
  );
}
