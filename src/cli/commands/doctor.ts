import type { Command } from 'commander';
import { messageOf } from '../../core/errors.ts';
import type { Check } from '../../core/ports.ts';
import { redact } from '../../core/secrets.ts';
import { openOfflineBot } from '../../hub/offline.ts';
import { homeFolder, impliedBot } from '../../state/paths.ts';
import { type CommonOptions, report, withCommon } from '../output.ts';

const MARKS = { ok: '✓', warn: '!', fail: '✗' };

async function runChecks(name: string, repair: boolean): Promise<Check[]> {
  const bot = openOfflineBot(homeFolder(), name);
  const engine = bot.sessions.engineOf();
  const groups = [
    bot.sessions.adapter(engine).then((adapter) => adapter.check(bot.sessions.launchOf(engine))),
    ...bot.hub.channels.map((channel) => {
      const config = bot.channelConfig(channel);
      return config && channel.check?.(config);
    }),
    ...bot.hub.capabilities.map((capability) => capability.check?.(bot, { repair })),
  ];
  return (await Promise.all(groups)).flatMap((checks) => checks ?? []);
}

export function define(command: Command): void {
  withCommon(command)
    .option('--repair', 'mend what can be mended')
    .action(async (options: CommonOptions & { repair?: boolean }) => {
      const checks = await runChecks(options.bot ?? impliedBot(homeFolder()), !!options.repair).catch(
        (error): Check[] => [{ name: 'config', status: 'fail', detail: messageOf(error) }],
      );
      const lines = checks.map(
        ({ name, status, detail, fix }) => `${MARKS[status]} ${name}: ${detail}${fix ? `\n  Fix: ${fix}` : ''}`,
      );
      await report(
        options,
        () => ({ checks }),
        () => redact(lines.join('\n')),
      );
      if (checks.some(({ status }) => status === 'fail')) process.exitCode = 1;
    });
}
