import { createReadStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { FarhandError } from '../../core/errors.ts';
import { callTool } from '../client.ts';
import { type CommonOptions, report, withCommon } from '../output.ts';

type Instructions = { path: string; text: string };

async function set(bot: string | undefined, file: string) {
  const given = await text(file === '-' ? process.stdin : createReadStream(file));
  if (!given && file === '-') throw new FarhandError('invalid_input', 'Nothing came on standard input.');
  return callTool<{ path: string }>(bot, 'instructions_set', { text: given });
}

export function define(command: Command): void {
  for (const [name, summary, field] of [
    ['show', 'print the instructions', 'text'],
    ['path', 'print where they are kept', 'path'],
  ] as const) {
    withCommon(command.command(name).description(summary)).action((options: CommonOptions) =>
      report(options, callTool<Instructions>(options.bot, 'instructions_get', {}), (result) => result[field].trimEnd()),
    );
  }
  withCommon(command.command('set').description('replace the instructions; they apply from the next turn'))
    .argument('<file>', 'the file that holds them, or - for standard input')
    .action((file: string, options: CommonOptions) =>
      report(options, set(options.bot, file), ({ path }) => `Saved ${path}`),
    );
}
