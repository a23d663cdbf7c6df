import { createReadStream } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import type { Launch, StoredQuery, StoredSession } from '../../core/engine.ts';
import { parseObject, splitLines } from '../process/lines.ts';
import { signal } from '../process/tree.ts';
import { firstWords, isUuid } from '../process/words.ts';
import type { Block } from './frames.ts';
import { OUR_ID_SUFFIX } from './launch.ts';

/** The first words are near the start, though images may come before them. A title is repeated near the end. */
const HEAD_BYTES = 16 * 1024 * 1024;
const TAIL_BYTES = 64 * 1024;

interface Row {
  type: string;
  cwd?: string;
  isMeta?: boolean;
  isSidechain?: boolean;
  customTitle?: string;
  message?: { content?: string | Block[] };
}

const list = (folder: string) => readdir(folder).catch(() => []);

/** Every transcript, newest first, without opening any. */
async function transcripts(projects: string, onlyId?: string) {
  const inProject = async (project: string) => {
    const names = onlyId ? [`${onlyId}.jsonl`] : await list(join(projects, project));
    const found = names.map(async (name) => {
      const [id, path] = [name.replace(/\.jsonl$/, ''), join(projects, project, name)];
      const file = id !== name && isUuid(id) && (await stat(path).catch(() => undefined));
      return file ? [{ id, path, size: file.size, updatedAt: Math.round(file.mtimeMs) }] : [];
    });
    return (await Promise.all(found)).flat();
  };
  const all = await Promise.all((await list(projects)).map(inProject));
  return all.flat().sort((a, b) => b.updatedAt - a.updatedAt);
}

/** Claude Code wraps what it adds in the user's name in tags. */
function wordsOf({ message, isMeta }: Row): string | undefined {
  const content = isMeta ? [] : (message?.content ?? []);
  const texts = Array.isArray(content) ? content.map((block) => (block.type === 'text' ? block.text : '')) : [content];
  return texts.find((text) => text.trim() && !/^<(system-reminder|command-|local-command-|ide_|bash-)/.test(text));
}

async function readHead(path: string): Promise<{ cwd?: string; words?: string }> {
  const head: { cwd?: string; words?: string } = {};
  const onLine = (line: string) => {
    const row = head.words || !line.includes('"type":"user"') ? undefined : parseObject<Row>(line);
    if (row?.type !== 'user' || row.isSidechain) return;
    head.cwd ??= row.cwd;
    head.words = wordsOf(row);
  };
  const feed = splitLines(HEAD_BYTES, onLine, () => {});
  for await (const chunk of createReadStream(path, { end: HEAD_BYTES })) {
    feed(chunk);
    if (head.words) break;
  }
  return head;
}

async function readTitle(path: string, size: number): Promise<string | undefined> {
  const tail = await readText(createReadStream(path, { start: Math.max(0, size - TAIL_BYTES) }));
  return parseObject<Row>(tail.split('\n').findLast((line) => line.includes('"type":"custom-title"')) ?? '')
    ?.customTitle;
}

/** Each running Claude Code keeps a file that names its session. One that was killed leaves its file behind. */
async function liveIds(folder: string): Promise<(string | undefined)[]> {
  const read = async (name: string) => {
    const text = await readFile(join(folder, name), 'utf8').catch(() => '');
    const live = parseObject<{ pid: number; sessionId: string }>(text);
    return live && live.pid > 0 && signal(live.pid, 0) ? live.sessionId : undefined;
  };
  return Promise.all((await list(folder)).filter((name) => name.endsWith('.json')).map(read));
}

export async function storedSessions({ env }: Launch, query: StoredQuery): Promise<StoredSession[]> {
  if (query.id !== undefined && !isUuid(query.id)) return [];
  const root = env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? homedir(), '.claude');
  const [files, live] = await Promise.all([
    transcripts(join(root, 'projects'), query.id),
    liveIds(join(root, 'sessions')),
  ]);
  const sessions = new Map<string, StoredSession>();
  for (const { id, path, size, updatedAt } of files) {
    if (sessions.size >= query.limit) break;
    if (query.theirs && id.endsWith(OUR_ID_SUFFIX)) continue;
    // A transcript may be deleted or unreadable, or hold no conversation.
    const [head, title] = await Promise.all([readHead(path), readTitle(path, size)]).catch(() => []);
    if (!head?.cwd || sessions.has(id)) continue;
    const preview = firstWords(title ?? head.words ?? '');
    sessions.set(id, {
      id,
      cwd: head.cwd,
      updatedAt,
      preview,
      open: live.includes(id),
      ours: id.endsWith(OUR_ID_SUFFIX),
    });
  }
  return [...sessions.values()];
}
