import * as z from 'zod';
import { accessLists, platformId } from '../../core/access-lists.ts';
import type { ChannelDefinition } from '../../core/channel.ts';
import { createWebChannel } from './channel.ts';
import { LOCAL } from './protocol.ts';

const id = { pattern: /^local$/, expected: '"local", the one person of the local chat' };

export const web: ChannelDefinition = {
  name: 'web',
  title: 'Local chat',
  settings: z.strictObject({ ...accessLists(id, id), owners: z.array(platformId(id)).default([LOCAL]) }),
  secrets: [],
  load: async () => (_config, ports) => createWebChannel(ports),
};
