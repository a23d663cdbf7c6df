import { statSync } from 'node:fs';
import { mkdir, mkdtemp, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isCredentialLike, isInside, isOwnFile, realPath } from '../access/paths.ts';
import { FarhandError } from '../core/errors.ts';
import { defineErrand, type Machine } from '../core/machine.ts';
import { defineTexts } from '../core/texts.ts';
import { HOUR, MINUTE } from '../core/timing.ts';
import { transitFolder } from '../turns/run/transit.ts';
import type { ToolContext } from './capability.ts';

const MAX_FETCHED_BYTES = 2 * 1024 ** 3;

const texts = defineTexts({
  en: {
    missing: (path: string) => `There is no file ${path}. Check the path, or create the file first.`,
    notAFile: (path: string) => `${path} is a folder or a device. Name a file, or pack the folder into one.`,
    tooBig: (path: string) => `${path} is larger than 2 GB, so it cannot leave its machine.`,
    elsewhere: (machine: string) => `This needs a folder on the hub, and this chat runs on ${machine}. See /machine.`,
    own: 'farhand’s own files are never handed out.',
  },
  zh: {
    missing: (path) => `文件 ${path} 不存在。请检查路径，或先创建文件。`,
    notAFile: (path) => `${path} 是文件夹或设备。请指定一个文件，或先打包。`,
    tooBig: (path) => `${path} 超过 2 GB，无法从它所在的机器传出。`,
    elsewhere: (machine) => `这需要主机上的文件夹，而本会话运行在 ${machine} 上。请查看 /machine。`,
    own: 'farhand 自己的文件不会被发送。',
  },
});

/** The folder on the hub in which a caller works: its conversation's, or where `farhand mcp` or the CLI was started. */
export function folderOf({ bot, caller, locale }: ToolContext): string {
  const machine = !caller.folder && bot.sessions.placement.nameOf(caller.conversation);
  // The same path on the hub is another folder, or none.
  if (machine) throw new FarhandError('unsupported', texts[locale].elsewhere(machine));
  return caller.folder ?? caller.turn?.cwd ?? bot.sessions.folderOf(caller.conversation).cwd;
}

function statOf(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Where a path leads from the first of these folders that has such a file. */
export const locateFile = defineErrand('locateFile', (query: { folders: string[]; given: string }, { home }) => {
  const roots = query.folders.map((root) => realPath(root, '.'));
  const candidates = roots.map((root) => realPath(root, query.given));
  const path = candidates.find(statOf) ?? candidates[0] ?? query.given;
  const found = statOf(path);
  return {
    path,
    own: isOwnFile(home, path),
    inside: roots.some((root) => isInside(root, path)),
    found: found && { size: found.size, isFile: found.isFile() },
  };
});

/** A copy on the hub, which is removed soon after its turn, or else after an hour. */
async function fetchCopy({ bot, caller }: ToolContext, machine: Machine, path: string) {
  await mkdir(transitFolder(bot), { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(transitFolder(bot), 'out-'));
  const remove = () => void rm(folder, { recursive: true, force: true }).catch(() => {});
  if (caller.turn?.startedAt) void caller.turn.done.then(() => setTimeout(remove, MINUTE).unref());
  else setTimeout(remove, HOUR).unref();
  const copy = join(folder, basename(path.replaceAll('\\', '/')));
  await machine.fetchFile(path, copy);
  return { path: copy, size: (await stat(copy)).size };
}

/**
 * The one gate for a file that a tool takes off a conversation's machine. It resolves links there,
 * applies the workspace rule, and asks where the rights say so. `tool` names the purpose on an
 * approval. The path that it gives can be read on the hub.
 */
export async function authorizeFile(
  context: ToolContext,
  tool: string,
  given: string,
): Promise<{ path: string; size: number }> {
  const { bot, caller, locale } = context;
  const { placement } = bot.sessions;
  const t = texts[locale];
  // The CLI and a desktop agent are on the hub's machine, wherever their conversation is.
  const where = caller.folder && placement.nameOf(caller.conversation) ? undefined : caller.conversation;
  const workspace = caller.turn?.cwd ?? bot.sessions.folderOf(where).cwd;
  const folders = [...new Set([caller.folder ?? workspace, workspace])];
  const { path, own, inside, found } = await placement.run(where, locateFile, { folders, given });
  if (own) throw new FarhandError('forbidden', t.own);
  const sizeOf = (file: typeof found) => {
    if (!file) throw new FarhandError('not_found', t.missing(given));
    if (!file.isFile) throw new FarhandError('invalid_input', t.notAFile(given));
    return file.size;
  };
  // An owner is not asked about a file that is not there; others do not learn what exists outside.
  if (inside || (caller.role === 'owner' && caller.door !== 'token')) sizeOf(found);
  const sensitive = isCredentialLike(path) || isCredentialLike(given);
  await context.require({
    right: inside ? 'use' : 'machine',
    action: { kind: 'read', tool, paths: [path] },
    sensitive,
  });
  // A link may have taken the file's place while an owner was deciding.
  const now = await placement.run(where, locateFile, { folders: [workspace], given: path });
  const size = sizeOf(now.path === path ? now.found : undefined);
  const machine = where && (await placement.machineOf(where));
  if (!machine) return { path, size };
  if (size > MAX_FETCHED_BYTES) throw new FarhandError('over_limit', t.tooBig(given));
  return fetchCopy(context, machine, path);
}
