import type { Capability } from '../capability.ts';

export const media: Capability = { name: 'media' };
