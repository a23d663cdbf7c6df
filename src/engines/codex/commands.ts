/** Codex reads files by running commands, and reports each command wrapped in a shell call. */

const SYSTEM_SHELL = /^(\/usr|\/usr\/local|\/opt\/homebrew)?\/bin\/(ba|z|da)?sh$/;
const PIECE = /( +)|(&&|[|;])|'([^']*)'|"((?:[^"\\]|\\[\s\S])*)"|([^ '"|;&]+)/y;
const PLAIN = /^[\p{L}\p{N}_@%+,./:-][\p{L}\p{N}_@%+,./:=-]*$/u;

/** The words of each command in a line. Undefined if `isLiteral` doubts any unquoted or double-quoted piece. */
function split(line: string, isLiteral: (piece: string, quoted: boolean) => boolean): string[][] | undefined {
  let words: string[] = [];
  const commands = [words];
  let inWord = false;
  for (PIECE.lastIndex = 0; PIECE.lastIndex < line.length; ) {
    const match = PIECE.exec(line);
    if (!match) return undefined;
    const [, space, operator, single, double, bare] = match;
    if (operator) {
      words = [];
      commands.push(words);
    } else if (!space) {
      if (single === undefined && !isLiteral(double ?? bare ?? '', double !== undefined)) return undefined;
      words.push((inWord ? words.pop() : '') + (single ?? bare ?? double?.replace(/\\([$`"\\])/g, '$1') ?? ''));
    }
    inWord = !space && !operator;
  }
  return commands;
}

/** The command line as the model wrote it. A shell of the model's own choosing stays in view. */
export function unwrap(command: string): string {
  const [[shell = '', flag = '', script, ...rest] = [], ...others] = split(command, () => true) ?? [];
  const wrapped = SYSTEM_SHELL.test(shell) && /^-l?c$/.test(flag) && !rest.length && !others.length;
  return (wrapped ? script : undefined) ?? command;
}

/** For each program that only reads: the flags that keep it so, and what must come before its files. */
const READERS = new Map<string, { flags: RegExp; first?: RegExp }>([
  ['cat', { flags: /^-[bnsA]+$/ }],
  ['nl', { flags: /^-ba$/ }],
  ['wc', { flags: /^-[clmw]+$/ }],
  ['head', { flags: /^-[nc]?\d*$/ }],
  ['tail', { flags: /^-[nc]?\d*$/ }],
  ['ls', { flags: /^-[1aAFhlrRSt]+$/ }],
  ['pwd', { flags: /^-[LP]$/ }],
  ['sed', { flags: /^-n$/, first: /^\d+(,(\d+|\$))?p$/ }],
  ['rg', { flags: /^(-[cFilnSw]+|-[ABC]\d+|--(files|hidden|line-number|no-heading))$/, first: /^/ }],
]);

function pathsReadBy([program = '', ...words]: string[]): string[] | undefined {
  const reader = READERS.get(program);
  if (!reader || words.some((word) => word.startsWith('-') && !reader.flags.test(word))) return undefined;
  const isCount = (index: number) =>
    /^(head|tail)$/.test(program) && /^-[nc]$/.test(words[index - 1] ?? '') && /^\+?\d+$/.test(words[index] ?? '');
  const operands = words.filter((word, index) => !word.startsWith('-') && !isCount(index));
  if (!reader.first || words.includes('--files')) return operands;
  return reader.first.test(operands.shift() ?? '') ? operands : undefined;
}

/**
 * The paths that a command line reads, if it is certain to do nothing else. Codex's own reading of commands is
 * meant for display and overlooks parts, so it is not used.
 */
export function pathsRead(line: string): string[] | undefined {
  const commands = split(line, (piece, quoted) => (quoted ? !/[$`\\!]/.test(piece) : PLAIN.test(piece)));
  const paths = commands?.map(pathsReadBy);
  return paths?.every((each) => each !== undefined) ? paths.flat() : undefined;
}
