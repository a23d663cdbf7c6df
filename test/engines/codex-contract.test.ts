import { codex } from '../../src/engines/codex/index.ts';
import { engineLaunch } from '../support/engines.ts';
import { engineContract } from './contract.ts';

engineContract(codex, { launch: (model, folder) => engineLaunch('codex', model, folder) });
