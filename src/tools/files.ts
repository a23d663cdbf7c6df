import { statSync } from 'node:fs';
import { isCredentialLike, isInside, isOwnFile, realPath } from '../access/paths.ts';
import { FarhandError } from '../core/errors.ts';
import { defineTexts } from '../core/texts.ts';
import type { ToolContext } from './capability.ts';

const texts = defineTexts({
  en: {
    missing: (path: string) => `There is no file ${path}. Check the path, or create the file first.`,
    notAFile: (path: string) => `${path} is a folder or a device. Name a file, or pack the folder into one.`,
    own: 'farhand’s own files are never handed out.',
  },
  zh: {
    missing: (path) => `文件 ${path} 不存在。请检查路径，或先创建文件。`,
    notAFile: (path) => `${path} 是文件夹或设备。请指定一个文件，或先打包。`,
    own: 'farhand 自己的文件不会被发送。',
  },
});

/** The folder in which a caller works: its conversation's, or where `farhand mcp` or the CLI was started. */
export const folderOf = ({ bot, caller }: ToolContext): string =>
  caller.folder ?? caller.turn?.cwd ?? bot.sessions.folderOf(caller.conversation).cwd;

/**
 * The one gate for a file that a tool takes off this machine. It resolves links, applies the
 * workspace rule, and asks where the rights say so. `tool` names the purpose on an approval.
 */
export async function authorizeFile(
  context: ToolContext,
  tool: string,
  given: string,
): Promise<{ path: string; size: number }> {
  const { bot, caller, locale } = context;
  const t = texts[locale];
  const workspace = caller.turn?.cwd ?? bot.sessions.folderOf(caller.conversation).cwd;
  const roots = [...new Set([folderOf(context), workspace])].map((root) => realPath(root, '.'));
  const statOf = (path: string) => {
    try {
      return statSync(path);
    } catch {
      return undefined;
    }
  };
  const candidates = roots.map((root) => realPath(root, given));
  const path = candidates.find(statOf) ?? candidates[0] ?? given;
  if (isOwnFile(bot.paths.home, path)) throw new FarhandError('forbidden', t.own);
  const inside = roots.some((root) => isInside(root, path));
  const check = () => {
    const stat = statOf(path);
    if (!stat) throw new FarhandError('not_found', t.missing(given));
    if (!stat.isFile()) throw new FarhandError('invalid_input', t.notAFile(given));
    return stat.size;
  };
  // An owner is not asked about a file that is not there; others do not learn what exists outside.
  if (inside || (caller.role === 'owner' && caller.door !== 'token')) check();
  const sensitive = isCredentialLike(path) || isCredentialLike(given);
  await context.require({
    right: inside ? 'use' : 'machine',
    action: { kind: 'read', tool, paths: [path] },
    sensitive,
  });
  // A link may have taken the file's place while an owner was deciding.
  if (realPath(workspace, path) !== path) throw new FarhandError('not_found', t.missing(given));
  return { path, size: check() };
}
