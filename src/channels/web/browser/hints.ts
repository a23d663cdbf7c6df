import type { Command } from '../protocol.ts';
import { byId, el } from './dom.ts';

const menu = byId('hints');
const text = byId<HTMLTextAreaElement>('text');

let commands: Command[] = [];
let matches: Command[] = [];
let selected = 0;

export function setCommands(known: Command[]): void {
  commands = known;
  updateHints();
}

/** Offers the commands that start with what has been typed, an exact match first. */
export function updateHints(): void {
  const typed = /^\/(\S*)$/.exec(text.value)?.[1]?.toLowerCase();
  matches = typed === undefined ? [] : commands.filter(({ name }) => name.startsWith(typed));
  matches.sort((a, b) => Number(b.name === typed) - Number(a.name === typed));
  selected = 0;
  draw();
}

function close(): void {
  matches = [];
  draw();
}

function complete({ name }: Command): void {
  text.value = `/${name} `;
  text.dispatchEvent(new Event('input'));
}

function draw(): void {
  const options = matches.map((command, index) => {
    const option = el('li', { id: `hint-${index}`, role: 'option', 'aria-selected': String(index === selected) }, [
      el('b', {}, [`/${command.name}`]),
      el('span', {}, [command.summary]),
    ]);
    option.addEventListener('click', () => complete(command));
    return option;
  });
  menu.replaceChildren(...options);
  menu.hidden = options.length === 0;
  options[selected]?.scrollIntoView({ block: 'nearest' });
  text.setAttribute('aria-activedescendant', options[selected]?.id ?? '');
}

/** Whether the menu used the key. Enter on a command that is typed in full is left to send it. */
export function hintKey({ key, shiftKey }: KeyboardEvent): boolean {
  const command = matches[selected];
  if (!command || shiftKey) return false;
  if (key === 'ArrowDown' || key === 'ArrowUp') {
    selected = (selected + (key === 'ArrowDown' ? 1 : matches.length - 1)) % matches.length;
    draw();
  } else if (key === 'Tab' || (key === 'Enter' && text.value !== `/${command.name}`)) complete(command);
  else if (key === 'Escape') close();
  else return false;
  return true;
}

// A press on the menu must not take the focus from the text box, which would close it.
menu.addEventListener('mousedown', (event) => event.preventDefault());
text.addEventListener('blur', close);
