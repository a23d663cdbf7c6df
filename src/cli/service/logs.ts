import { existsSync, readFileSync, statSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { logFile, makeRoomInLog } from '../../state/log.ts';

const linesOf = (file: string, from = 0) =>
  existsSync(file) ? readFileSync(file).subarray(from).toString().split('\n').slice(0, -1) : [];

export const logSize = (home: string): number => statSync(logFile(home), { throwIfNoEntry: false })?.size ?? 0;

/** The lines written since the log had this size, even if it has been rotated meanwhile. */
export function linesSince(home: string, size: number): string[] {
  const file = logFile(home);
  return logSize(home) < size ? [...linesOf(`${file}.1`, size), ...linesOf(file)] : linesOf(file, size);
}

export function entryOf(line: string): Record<string, unknown> {
  try {
    return JSON.parse(line);
  } catch {
    return { message: line }; // Cut short by a full disk.
  }
}

function readable(line: string): string {
  const { time, level, message, ...fields } = entryOf(line);
  const facts = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [time, level, message, ...facts].filter(Boolean).join(' ');
}

export function printLogs(home: string, options: { lines: number; follow?: boolean; json?: boolean }): void {
  const file = logFile(home);
  const print = (lines: string[]) =>
    lines.length && console.log((options.json ? lines : lines.map(readable)).join('\n'));
  let size = logSize(home);
  const all = [...linesOf(`${file}.1`), ...linesOf(file)];
  print(all.slice(Math.max(all.length - options.lines, 0)));
  if (!options.follow) return;
  process.stdout.on('error', () => process.exit());
  makeRoomInLog(file);
  watch(dirname(file), () => {
    const lines = linesSince(home, size);
    size = logSize(home);
    print(lines);
  });
}
