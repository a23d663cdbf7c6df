import type { Capability } from '../capability.ts';
import { turnAside, turnSteer } from './aside-tools.ts';
import { turnCommands } from './commands.ts';
import { fastMode, goalClear, goalSet, goalShow, reviewStart, sessionCompact, sessionContext } from './engine-tools.ts';
import { permissionCommands } from './permission-commands.ts';
import { ruleAdd, ruleList, ruleRemove, serverSwitch } from './permission-tools.ts';

export const controlling: Capability = {
  name: 'control',
  tools: [
    turnSteer,
    turnAside,
    goalSet,
    goalShow,
    goalClear,
    sessionCompact,
    sessionContext,
    fastMode,
    reviewStart,
    ruleList,
    ruleAdd,
    ruleRemove,
    serverSwitch,
  ],
  commands: [...turnCommands, ...permissionCommands],
};
