import type { Command } from 'commander';
import { failureOf } from '../mcp/backend.ts';

export interface CommonOptions {
  bot?: string;
  json?: boolean;
}

export const withBot = (command: Command): Command =>
  command.option('--bot <name>', 'which bot; needed if there are several');

/** The options that nearly every command has. */
export const withCommon = (command: Command): Command => withBot(command).option('--json', 'print JSON');

export const commaList = (value: string): string[] =>
  value
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

/** Other people's text may hold escape sequences, which a terminal would act on. */
const printable = (text: string) => text.replace(/[^\P{Cc}\n\t]/gu, '');

/** Prints a result as JSON or for a person. A failure exits 1, and with `--json` it is JSON on stdout too. */
export async function report<Result>(
  options: CommonOptions,
  work: Promise<Result> | (() => Result | Promise<Result>),
  format: (result: Result) => string,
): Promise<void> {
  try {
    const result = await (typeof work === 'function' ? work() : work);
    const text = options.json ? JSON.stringify(result, null, 2) : printable(format(result));
    if (text) console.log(text);
  } catch (error) {
    const failure = failureOf(error);
    if (options.json) console.log(JSON.stringify({ error: failure }, null, 2));
    else console.error(printable(failure.message));
    process.exitCode = 1;
  }
}

/** Columns padded to their widest cell. */
export function table(rows: (string | number | undefined)[][]): string {
  const cells = rows.map((row) => row.map((cell) => String(cell ?? '').replace(/\s+/g, ' ')));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
