import { claude } from '../../src/engines/claude/index.ts';
import { engineLaunch } from '../support/engines.ts';
import { engineContract } from './contract.ts';

engineContract(claude, { launch: (model, folder) => engineLaunch('claude', model, folder) });
