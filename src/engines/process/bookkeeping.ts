/** Runs a write that only saves work after a restart. On a full disk it is dropped, so that the turn still ends. */
export function tryToStore(write: () => void): boolean {
  try {
    write();
    return true;
  } catch {
    return false;
  }
}
