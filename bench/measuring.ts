import { readFileSync } from 'node:fs';

/** A figure beside its yardstick from the same run. `target` is the most that their ratio may be. */
export interface Row {
  name: string;
  value: number;
  unit: string;
  against: string;
  base: number;
  target?: number;
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median of each sampler. They take turns, in a rotating order, so that the machine's drift weighs on all alike. */
export async function sideBySide(rounds: number, ...samplers: (() => Promise<number>)[]): Promise<number[]> {
  const samples = samplers.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (let step = 0; step < samplers.length; step++) {
      const index = (round + step) % samplers.length;
      samples[index].push(await samplers[index]());
    }
  }
  return samples.map(median);
}

export const timing = (work: () => unknown) => () => timed(work);

export const ms = (name: string, value: number, against: string, base: number, target?: number): Row => ({
  name,
  value,
  unit: 'ms',
  against,
  base,
  target,
});

/** Linux only, like the next one. */
export const residentMb = (pid: number): number =>
  Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;

/** Of the main thread. */
export const cpuMs = (pid: number): number =>
  Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;
