import type { Command } from 'commander';
import { DEFAULT_BOT, homeFolder, listBots } from '../../state/paths.ts';
import { callTool } from '../client.ts';
import { type CommonOptions, report, withCommon } from '../output.ts';

/** One login serves every bot, so with several there is no need to name one. */
function linkTo(named?: string) {
  const bots = listBots(homeFolder());
  const bot = named ?? (bots.includes(DEFAULT_BOT) ? DEFAULT_BOT : bots[0]);
  return callTool<{ url: string }>(bot, 'login_link', { path: `/console/${bot}/` });
}

export function define(command: Command): void {
  withCommon(command).action((options: CommonOptions) =>
    report(
      options,
      () => linkTo(options.bot),
      ({ url }) => url,
    ),
  );
}
