/** The process table, read without any of the product's code or marks. */
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

function rowOf(pid: number) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (fields[0] === 'Z') return undefined;
    return { pid, parent: Number(fields[1]), started: fields[19], cwd: readlinkSync(`/proc/${pid}/cwd`) };
  } catch {
    return undefined;
  }
}

function commandOf(pid: number) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
  } catch {
    return '';
  }
}

export function withDescendants(table, roots) {
  const found = new Set<any>(roots);
  for (const { pid } of found) for (const row of table) if (row.parent === pid) found.add(row);
  return [...found];
}

/** Every process that works inside a test's own folder, or is among `known`, and their descendants. */
export function processesIn(folder: string, known = []) {
  const table = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && rowOf(Number(name))) || []);
  const inside = table.filter(
    ({ pid, started, cwd }) =>
      `${cwd}/`.startsWith(`${folder}/`) || known.some((row) => row.pid === pid && row.started === started),
  );
  return withDescendants(table, inside).map((row) => ({ ...row, command: commandOf(row.pid) }));
}

export const isAlive = ({ pid, started }) => rowOf(pid)?.started === started;

export function kill(row) {
  try {
    return isAlive(row) && process.kill(row.pid, 'SIGKILL');
  } catch {
    return false;
  }
}
