/** The real programs are heavy, so they share one file and run one after another. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { acpEngines } from '../../src/engines/acp/index.ts';
import { ACP_FORMATS, acpLaunch } from '../support/acp.ts';
import { describeWith } from '../support/programs.ts';
import { engineContract } from './contract.ts';

/** Kimi reads any file unasked. The contract runs with the rule that the docs give for that. */
function withReadRule(launch, folder) {
  const rule = `[[permission.rules]]\ndecision = "ask"\npattern = "Read(!${folder}/work-*/**)"\n`;
  mkdirSync(join(launch.env.HOME, '.kimi-code'));
  writeFileSync(join(launch.env.HOME, '.kimi-code/config.toml'), rule);
  return launch;
}

describeWith(['node24'], 'the real ACP programs', () => {
  for (const definition of acpEngines.filter(({ testedWith }) => testedWith === 'the real program')) {
    const { name } = definition;
    const launch = (model, folder) => acpLaunch(name, model, folder);
    engineContract(definition, {
      formats: ACP_FORMATS,
      launch: name === 'kimi' ? (model, folder) => withReadRule(launch(model, folder), folder) : launch,
    });
  }
});
