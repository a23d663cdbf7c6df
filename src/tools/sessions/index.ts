import type { Capability } from '../capability.ts';

export const resuming: Capability = { name: 'sessions' };
