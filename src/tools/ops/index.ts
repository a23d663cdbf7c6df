import type { Capability } from '../capability.ts';

export const operating: Capability = { name: 'ops' };
