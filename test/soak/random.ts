import { createHash } from 'node:crypto';

/** A stream of choices of its own for each name, so that one actor's timing does not change another's choices. */
export function seeded(seed: number, name: string) {
  let drawn = 0;
  const next = () => createHash('sha256').update(`${seed} ${name} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const pick = (items) => items[Math.floor(next() * items.length)];
  return {
    pick,
    chance: (share) => next() < share,
    between: (low, high) => low + Math.floor(next() * (high - low + 1)),
    /** A key, by its whole-number weight. */
    weighted: (weights: Record<string, number>) =>
      pick(Object.entries(weights).flatMap(([key, weight]) => Array(weight).fill(key))),
  };
}
