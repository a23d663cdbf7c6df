import type { CommandContext, Reply } from '../capability.ts';

/** Words after `/board VERB`. */
export interface Words {
  /** For a verb whose form begins with `ID`. */
  id: string;
  /** A card's buttons write `B1@7`. */
  revision?: number;
  rest: string;
}

export interface Verb {
  /** What it takes. One word in capitals must be given, and one in brackets may be. */
  form: string;
  /** `null` says that the words do not fit the form. */
  run(words: Words, context: CommandContext): Promise<Reply | null> | null;
}

export const verb = (form: string, run: Verb['run']): Verb => ({ form, run });

export const wordsIn = (text: string): string[] => text.split(/[\s,，、]+/).filter(Boolean);

export const isNone = (text: string): boolean => /^(none|off|clear|-|无)$/i.test(text);

/** A path with spaces is written in quotes, which phones make curly. */
export const quotedWordsIn = (text: string): string[] =>
  [...text.matchAll(/["“]([^"“”]*)["”]|\S+/g)].map(([word, inner]) => inner ?? word);

export const unquoted = (text: string): string => text.replace(/^["“](.*)["”]$/s, '$1');
