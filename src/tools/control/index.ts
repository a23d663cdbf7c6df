import type { Capability } from '../capability.ts';

export const controlling: Capability = { name: 'control' };
