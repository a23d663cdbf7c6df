import type { Capability } from '../capability.ts';

export const memory: Capability = { name: 'memory' };
