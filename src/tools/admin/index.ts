import type { Capability } from '../capability.ts';
import { groupCommands, groupTools } from './groups.ts';
import { peopleTools } from './people.ts';
import { tokenTools } from './tokens.ts';

export const administering: Capability = {
  name: 'admin',
  tools: [...peopleTools, ...groupTools, ...tokenTools],
  commands: groupCommands,
};
