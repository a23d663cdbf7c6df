import { resolve } from 'node:path';
import type { Command } from 'commander';
import { homeFolder } from '../../state/paths.ts';
import { restoreBackup } from '../backup/restore.ts';
import { refuseInEngine } from '../client.ts';
import { type CommonOptions, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<file>', 'a file that "farhand backup" wrote')
    .option('--bot <name>', 'only this bot; a backup of one bot is restored under this name')
    .option('--force', 'replace a bot of the same name, whose folder goes to the home’s trash')
    .option('--json', 'print JSON')
    .action((file: string, options: CommonOptions & { force?: boolean }) => {
      const restore = () => {
        refuseInEngine();
        return restoreBackup(homeFolder(), resolve(file), options);
      };
      return report(options, restore, ({ bots, createdAt, replaced, notes }) =>
        [
          `Restored ${bots.join(', ')} as of ${createdAt}. Nothing from before is sent or run again.`,
          ...replaced.map((folder) => `What was there is kept in ${folder}`),
          ...notes,
        ].join('\n'),
      );
    });
}
