import type { Capability } from '../capability.ts';

export const handingOver: Capability = { name: 'handover' };
