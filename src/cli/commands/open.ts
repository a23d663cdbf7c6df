import type { Command } from 'commander';
import { callTool } from '../client.ts';
import { type CommonOptions, report, withCommon } from '../output.ts';

export function define(command: Command): void {
  withCommon(command).action((options: CommonOptions) =>
    report(options, callTool<{ url: string }>(options.bot, 'login_link', {}), ({ url }) => url),
  );
}
