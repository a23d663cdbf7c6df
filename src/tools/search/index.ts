import type { Capability } from '../capability.ts';

export const searching: Capability = { name: 'search' };
