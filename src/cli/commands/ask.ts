import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { callTool } from '../client.ts';
import { type CommonOptions, report, withCommon } from '../output.ts';

export function define(command: Command): void {
  withCommon(command)
    .argument('<prompt...>', 'what to ask, or - to read it from standard input')
    .option('--conversation <name>', 'keep the session under this name, and go on with it next time')
    .action(async (words: string[], options: CommonOptions & { conversation?: string }) => {
      const prompt = words.join(' ') === '-' ? await text(process.stdin) : words.join(' ');
      const asking = callTool<{ answer: string }>(options.bot, 'turn_run', {
        prompt,
        conversation: options.conversation,
      });
      return report(options, asking, ({ answer }) => answer);
    });
}
