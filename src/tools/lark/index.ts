import type { Capability } from '../capability.ts';
import { commands } from './commands.ts';
import { tools } from './tools.ts';

export const larkTools: Capability = { name: 'lark', tools, commands };
