import type { Capability } from '../capability.ts';

export const metering: Capability = { name: 'usage' };
