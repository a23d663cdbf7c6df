import { realpathSync } from 'node:fs';
import { isAbsolute, sep } from 'node:path';

/** Whether an existing path lies in the folder once links are resolved. Anything doubtful does not. */
export function isInside(folder: string, path: string): boolean {
  // Engines expand `~`, and differ on whether `..` applies before or after a link.
  if (path.startsWith('~') || path.split(sep).includes('..')) return false;
  try {
    const real = realpathSync.native(isAbsolute(path) ? path : folder + sep + path);
    return (real + sep).startsWith(realpathSync.native(folder) + sep);
  } catch {
    return false;
  }
}
