import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { homeFolder } from '../../state/paths.ts';
import { refuseInEngine } from '../client.ts';
import { type CommonOptions, report } from '../output.ts';
import { importTarocub, type Outcome } from '../tarocub/import.ts';

function describe({ dryRun, bots }: { dryRun: boolean; bots: Outcome[] }): string {
  const section = (title: string, lines: string[]) =>
    lines.length ? [title, ...lines.map((line) => `  - ${line}`)] : [];
  const accounts = bots.map(({ bot, from, carried, left, problem }) =>
    problem
      ? `${from} was not imported. ${problem}`
      : [`Bot ${bot}, from ${from}`, ...section('Carried over:', carried), ...section('Not carried over:', left)].join(
          '\n',
        ),
  );
  const next = 'Stop TaroCub, since two programs cannot share a chat token. Then run: farhand doctor';
  return [...accounts, dryRun ? 'This was a dry run: nothing was written.' : next].join('\n\n');
}

export function define(command: Command): void {
  command
    .command('tarocub')
    .description('turn TaroCub’s instance folders into bots, and leave them as they are')
    .argument('[folder]', 'its state folder or one instance of it; by default ~/.cctb')
    .option('--bot <name>', 'only this instance; if the folder is one instance, the name that it gets')
    .option('--dry-run', 'only say what would happen')
    .option('--json', 'print JSON')
    .action((folder: string | undefined, options: CommonOptions & { dryRun?: boolean }) => {
      const run = async () => {
        refuseInEngine();
        const result = await importTarocub(homeFolder(), resolve(folder ?? join(homedir(), '.cctb')), options);
        if (result.bots.some(({ problem }) => problem)) process.exitCode = 1;
        return result;
      };
      return report(options, run, describe);
    });
}
