/** What a message asks of the terminal. */
export type Input = { kind: 'type'; text: string; key?: string } | { kind: 'screen' } | { kind: 'quit' };

/** Our names for keys, and tmux's. `none` types the text and presses nothing. */
const KEYS = new Map<string, string | undefined>([
  ['enter', 'Enter'],
  ['tab', 'Tab'],
  ['esc', 'Escape'],
  ['space', 'Space'],
  ['backspace', 'BSpace'],
  ['up', 'Up'],
  ['down', 'Down'],
  ['left', 'Left'],
  ['right', 'Right'],
  ['pageup', 'PPage'],
  ['pagedown', 'NPage'],
  ['none', undefined],
]);

const LABELS: Record<string, string> = { Up: '↑', Down: '↓' };
const buttons = (...names: string[]) => names.map((name) => ({ label: LABELS[name] ?? name, text: `<${name}>` }));

export const KEYS_AT_PROMPT = buttons('Up', 'Tab', 'Enter', 'Ctrl-C', 'Quit');
export const KEYS_WHILE_RUNNING = buttons('Ctrl-C', 'Enter', 'Up', 'Down', 'Tab', 'Esc', 'Ctrl-D', 'Quit');

/** A message is typed and entered, unless it ends with a key's name. No shell command ends in `>`. */
export function parseInput(message: string): Input {
  const [token = '', written = ''] = /<([a-z-]{2,9})>$/i.exec(message) ?? [];
  const name = written.toLowerCase();
  const text = message.slice(0, message.length - token.length);
  if (!text && (name === 'screen' || name === 'quit')) return { kind: name };
  if (KEYS.has(name)) return { kind: 'type', text, key: KEYS.get(name) };
  if (/^ctrl-[a-z]$/.test(name)) return { kind: 'type', text, key: `C-${name.at(-1)}` };
  if (/^\^[a-z]$/i.test(message)) return { kind: 'type', text: '', key: `C-${message.slice(1).toLowerCase()}` };
  return { kind: 'type', text: message, key: 'Enter' };
}
