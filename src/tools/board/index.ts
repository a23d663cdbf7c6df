import type { Capability } from '../capability.ts';

export const boards: Capability = { name: 'board' };
