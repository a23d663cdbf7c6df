import { relative } from 'node:path';
import { isInside } from '../../access/paths.ts';
import type { Action } from '../../core/engine-events.ts';
import { codeBlock, codeSpan, escapeMarkdown } from '../../core/markdown-text.ts';
import { redact } from '../../core/secrets.ts';
import type { Locale } from '../../core/texts.ts';
import { turnTexts } from '../texts.ts';

/** More than this would bury the buttons on a phone, and goes in a file. */
const INLINE_LENGTH = 2800;

/** Characters that could make a command look like another one are spelled out. */
const visible = (text: string) =>
  text.replace(/[^\P{Cc}\n\t]|[\u200b\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === '\r' ? '␍' : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );

export interface ApprovalText {
  markdown: string;
  attachment?: { name: string; content: string };
}

/** Shows the whole of what is asked for. `notes` are plain sentences about who asks. */
export function approvalText(locale: Locale, who: string, action: Action, cwd: string, notes: string[]): ApprovalText {
  const t = turnTexts[locale];
  const paths = (action.paths ?? []).map((path) => visible((isInside(cwd, path) && relative(cwd, path)) || path));
  const subjects = action.kind === 'tool' ? [action.tool, ...paths] : paths;
  const title = t.approvalTitle(escapeMarkdown(who), t.wants[action.kind]);
  const named = subjects.length > 10 ? [] : subjects;
  const whole = redact(
    visible([...(named.length ? [] : subjects), action.target, action.detail].filter(Boolean).join('\n')),
  );
  const fits = whole.length <= INLINE_LENGTH;
  const language = action.kind === 'command' ? 'sh' : action.kind === 'edit' ? 'diff' : '';
  const lines = [
    [title, named.map(codeSpan).join(', ')].join(' ').trim(),
    whole && codeBlock(fits ? whole : `${whole.slice(0, INLINE_LENGTH / 2)}…`, language),
    escapeMarkdown([...(fits ? [] : [t.wholeInFile]), ...notes].join(' ')),
  ];
  const name = action.kind === 'edit' ? 'change.diff' : 'request.txt';
  return { markdown: lines.filter(Boolean).join('\n\n'), attachment: fits ? undefined : { name, content: whole } };
}
