import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { createTwoFilesPatch } from 'diff';
import type { Action } from '../../core/engine-events.ts';
import { isInside } from '../process/folder.ts';
import { type Call, type Profile, textsOf } from './profile.ts';

/** Past this many changed lines a diff costs more than it tells, and the new text is shown whole. */
const MAX_EDIT_LENGTH = 2000;

/** A command or an edit is never ours, whatever its title claims. */
export const isOwnTool = (call: Call, profile: Profile): boolean =>
  call.kind === 'other' &&
  (call.server === undefined ? (profile.ownTool?.test(call.name) ?? false) : call.server === 'farhand');

/** It stays in the folder and names no `.env` file, which could be a bot's own. */
export const isPlainRead = ({ kind, paths = [] }: Action, cwd: string): boolean =>
  kind === 'read' && paths.every((path) => isInside(cwd, path) && !/\.env(\.[^/]*)?$/.test(path));

function diffsIn(content: Call['content']): string {
  const patches = content.flatMap((part) => {
    if (part.type !== 'diff') return [];
    const { path, oldText, newText } = part;
    const limit = { maxEditLength: MAX_EDIT_LENGTH };
    return (
      createTwoFilesPatch(path, path, oldText ?? '', newText, '', '', limit)?.replace(/^[\s\S]*?^(?=---)/m, '') ??
      newText
    );
  });
  return patches.join('\n');
}

/** What the call would do. One whose command, files or URL is unknown is a plain `tool`, which no rule frees. */
export function actionOf(call: Call, request: ToolCallUpdate): Action {
  const { kind, input, name: tool } = call;
  const paths = [...new Set(call.paths)];
  const words = textsOf(request.content);
  const given = JSON.stringify(input, null, 2);
  const detail = given === '{}' ? [call.title, ...words].join('\n') : given;
  if (kind === 'execute' && typeof input.command === 'string') {
    const notes = [...words, input.workdir].filter(
      (note) => typeof note === 'string' && !note.endsWith(`${input.command}`),
    );
    return { kind: 'command', tool, target: input.command, detail: notes.join('\n') || undefined };
  }
  if (['edit', 'delete', 'move'].includes(kind) && paths.length > 0) {
    const diff = typeof input.diff === 'string' ? input.diff : diffsIn(request.content ?? call.content);
    return { kind: 'edit', tool, paths, detail: diff || (typeof input.content === 'string' ? input.content : detail) };
  }
  if (['read', 'search'].includes(kind) && paths.length > 0) return { kind: 'read', tool, paths };
  if (kind === 'fetch' && typeof input.url === 'string') return { kind: 'fetch', tool, target: input.url };
  if (kind === 'switch_mode') return { kind: 'plan', tool, detail: words.join('\n') || detail };
  return { kind: 'tool', tool, detail };
}
