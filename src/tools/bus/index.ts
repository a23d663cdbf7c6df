import type { Capability } from '../capability.ts';

export const bus: Capability = { name: 'bus' };
