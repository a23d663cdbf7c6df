import type { Command } from 'commander';

export function define(command: Command): void {
  command
    .option('--link', 'print the local chat’s sign-in link even if the output is not a terminal')
    .action(async (options: { link?: boolean }) => (await import('../serve.ts')).serve(options));
}
