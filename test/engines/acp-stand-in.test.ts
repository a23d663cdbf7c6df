import { acpEngines, customAcpEngine } from '../../src/engines/acp/index.ts';
import { ACP_FORMATS, acpLaunch } from '../support/acp.ts';
import { engineContract } from './contract.ts';

const standIns = acpEngines.filter(({ testedWith }) => testedWith === 'a stand-in');

for (const definition of [...standIns, customAcpEngine('other', { mcp: true })]) {
  engineContract(definition, { formats: ACP_FORMATS, launch: (model, folder) => acpLaunch(definition.name, model, folder) });
}
