import type { Capability } from '../capability.ts';
import { controlCommands } from './control-commands.ts';
import {
  conversationReset,
  conversationStop,
  lastAnswer,
  queueCancel,
  queueList,
  turnContinue,
} from './control-tools.ts';
import { settingsCommands } from './settings-commands.ts';
import { conversationSet, conversationStatus, engineCatalog } from './settings-tools.ts';

export const conversing: Capability = {
  name: 'conversation',
  tools: [
    conversationStatus,
    conversationSet,
    engineCatalog,
    conversationStop,
    conversationReset,
    queueList,
    queueCancel,
    turnContinue,
    lastAnswer,
  ],
  commands: [...controlCommands, ...settingsCommands],
};
