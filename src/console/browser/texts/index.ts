import type { Locale } from '../../../core/texts.ts';
import { en } from './en.ts';
import { zh } from './zh.ts';

/** The words of the bot's language, which its chats and its tools' errors are in too. */
export let t = document.documentElement.lang === 'zh' ? zh : en;

export function speak(locale?: Locale): void {
  if (!locale) return;
  t = { en, zh }[locale];
  document.documentElement.lang = locale;
}
