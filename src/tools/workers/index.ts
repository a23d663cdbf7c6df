import type { Capability } from '../capability.ts';

export const workers: Capability = { name: 'workers' };
