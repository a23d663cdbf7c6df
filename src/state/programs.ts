import { accessSync, constants } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

function canRun(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Where a command would be found, or undefined if it is not installed. */
export function findProgram(
  command: string,
  env: Readonly<Record<string, string | undefined>> = process.env,
): string | undefined {
  const files = isAbsolute(command)
    ? [command]
    : (env.PATH ?? '').split(delimiter).map((folder) => join(folder, command));
  const endings = ['', ...(env.PATHEXT?.split(';') ?? [])];
  return files.flatMap((file) => endings.map((ending) => file + ending)).find(canRun);
}
