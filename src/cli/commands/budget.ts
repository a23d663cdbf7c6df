import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { amount, MEASURES, PERIODS, parseAmount } from '../../tools/usage/amounts.ts';
import type { Budget } from '../../tools/usage/budget.ts';
import { callTool } from '../client.ts';
import { type CommonOptions, report, table, withCommon } from '../output.ts';

function capOf(text: string): number {
  const cap = parseAmount(text);
  if (cap > 0) return cap;
  throw new InvalidArgumentError('Give an amount above zero, such as 20, 2.50 or 500k.');
}

const change = (options: CommonOptions, tool: string, input: object) =>
  report(options, callTool<{ budgets: Budget[] }>(options.bot, tool, input), ({ budgets }) => {
    const rows = budgets.map(({ measure, spent, cap, period, resetsAt = 'never' }) => [
      measure,
      amount(measure, spent),
      amount(measure, cap),
      period,
      resetsAt,
    ]);
    return rows.length ? table([['measure', 'used', 'cap', 'period', 'resets'], ...rows]) : 'There is no cap.';
  });

export function define(command: Command): void {
  withCommon(command.command('show', { isDefault: true }).description('show the caps and what is used')).action(
    (options: CommonOptions) => change(options, 'budget_show', {}),
  );

  withCommon(command.command('set').description('set a cap'))
    .argument('<amount>', 'such as 20, 2.50 or 500k', capOf)
    .addArgument(new Argument('[measure]', 'cost is in US dollars').choices(MEASURES).default('cost'))
    .addOption(new Option('--per <period>', 'a new cap is by default a total from now on').choices(PERIODS))
    .action((cap: number, measure: string, options: CommonOptions & { per?: string }) =>
      change(options, 'budget_set', { cap, measure, period: options.per }),
    );

  withCommon(command.command('clear').description('remove one cap, or all'))
    .addArgument(new Argument('[measure]').choices(MEASURES))
    .action((measure: string | undefined, options: CommonOptions) => change(options, 'budget_clear', { measure }));
}
