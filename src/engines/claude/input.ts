import { readFileSync } from 'node:fs';
import type { Prompt, Work } from '../../core/engine.ts';
import { isPassable } from './catalog.ts';
import type { Command } from './frames.ts';

const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);

export interface UserInput {
  content: object[];
  /** Claude Code takes the text as it is, with no `@path` mention and no slash command. */
  verbatim?: boolean;
}

const textBlock = (text: string) => ({ type: 'text', text });

/** One of Claude Code's own commands. Its argument may be anyone's text, so a mention in it is escaped. */
export const commandInput = (name: string, argument = ''): UserInput => ({
  content: [textBlock(`/${name} ${argument.replace(/(?<![\w\\])@/g, '\\@')}`.trim())],
});

/** Throws for an image that cannot be read, and for a command that is not passed through. */
export function promptInput(prompt: Prompt, commands: Command[], note?: () => string | undefined): UserInput {
  const { text, typedByOwner } = prompt;
  const name = typedByOwner ? /^\s*\/(\S*)/.exec(text)?.[1] : undefined;
  const named = commands.filter((command) => name && [command.name, ...(command.aliases ?? [])].includes(name));
  if (!named.every(isPassable)) throw new Error(`/${name} works only in Claude Code's own terminal.`);
  const images = prompt.images.map(({ path, mime }) =>
    IMAGE_TYPES.has(mime)
      ? { type: 'image', source: { type: 'base64', media_type: mime, data: readFileSync(path, 'base64') } }
      : textBlock(`An image is attached as the file ${path}`),
  );
  const reminder = named.length ? undefined : note?.();
  return {
    content: [
      ...(reminder ? [textBlock(`<system-reminder>\n${reminder}\n</system-reminder>`)] : []),
      ...images,
      textBlock(text.trim() ? text : '(no text)'),
    ],
    // A verbatim turn also goes without the list of skills, so text with nothing to act on is left unmarked.
    verbatim: typedByOwner ? name !== undefined && !named.length : /[@＠/]/.test(text),
  };
}

export function workInput(work: Work, commands: Command[], note: () => string | undefined): UserInput {
  switch (work.kind) {
    case 'prompt':
      return promptInput(work.prompt, commands, note);
    case 'compact':
      return commandInput('compact', work.focus);
    case 'goal':
      return commandInput('goal', work.objective);
    case 'review':
      return commandInput('code-review', work.target);
  }
}
