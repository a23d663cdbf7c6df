import { setTimeout as sleep } from 'node:timers/promises';
import { type ProcessRow, processTable } from './table.ts';

/** How long a process may take over SIGTERM, and when to give up on one that outlasts SIGKILL. */
const GRACE_MS = 1500;
const GIVE_UP_MS = 5000;

const identityOf = (row: ProcessRow) => `${row.pid} ${row.started}`;

/** The chosen rows and their descendants, which covers a child that cleared its environment. */
function withDescendants(table: ProcessRow[], chosen: (row: ProcessRow) => boolean): ProcessRow[] {
  const children = new Map<number, ProcessRow[]>();
  for (const row of table) children.get(row.parent)?.push(row) ?? children.set(row.parent, [row]);
  const found = new Set(table.filter(chosen));
  for (const row of found) for (const child of children.get(row.pid) ?? []) found.add(child);
  return [...found];
}

/**
 * Ends every process whose mark starts with one of `marks`, and their descendants: politely, then by force.
 * The process group `spareGroup` is left running.
 */
export async function endMarked(marks: string[], spareGroup?: number): Promise<void> {
  const asked = new Set<string>();
  const begun = performance.now();
  for (let pause = 5; performance.now() - begun < GIVE_UP_MS; pause = Math.min(pause * 2, 200)) {
    const table = await processTable();
    // A hub that an engine restarted carries that engine's mark.
    const own = marks.some((mark) => table.find((row) => row.pid === process.pid)?.mark?.startsWith(mark))
      ? new Set(withDescendants(table, (row) => row.pid === process.pid))
      : undefined;
    const doomed = withDescendants(
      table,
      (row) => asked.has(identityOf(row)) || marks.some((mark) => row.mark?.startsWith(mark)),
    ).filter((row) => row.group !== spareGroup && !own?.has(row));
    if (!doomed.length) return;
    const force = performance.now() - begun > GRACE_MS;
    for (const row of doomed) {
      if (force || !asked.has(identityOf(row))) signal(row.pid, force ? 'SIGKILL' : 'SIGTERM');
      asked.add(identityOf(row));
    }
    // Only a parent is told when a process ends, so this has to look again.
    await sleep(pause);
  }
}

/** False if the process is gone, or is not this user's. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
