import type { Capability } from '../capability.ts';

export const scheduling: Capability = { name: 'cron' };
