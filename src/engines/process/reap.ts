import type { KeyValueStore } from '../../core/ports.ts';

/** The store holds one key for each engine process, from before it starts until its whole tree is gone. */
export const RUNNING = 'process/';

/** Ends the engines, and their children, that a killed hub left running. Call it before any engine starts. */
export async function reapLeftovers(store: KeyValueStore): Promise<void> {
  const keys = store.list(RUNNING).map(({ key }) => key);
  if (!keys.length) return;
  const { endMarked } = await import('./tree.ts');
  await endMarked(keys.map((key) => key.slice(RUNNING.length)));
  for (const key of keys) store.delete(key);
}
