import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Launch } from '../../../core/engine.ts';
import { parseObject } from '../../process/lines.ts';
import type { Listed, Query } from '../profile.ts';
import { childrenOf, homeOf, readNewest } from './files.ts';

const HEAD_BYTES = 256 * 1024;
/** The start of a user's message. It is not parsed whole, since an image can make its line very long. */
const USER_WORDS = /"type":"user","content":(?:\[\{"text":)?("(?!<session_context>)(?:[^"\\]|\\u....|\\[^u]){0,300})/;

async function read(file: string) {
  const head = await text(createReadStream(file, { end: HEAD_BYTES }));
  const header = parseObject<{ sessionId?: unknown; kind?: string }>(head.slice(0, head.indexOf('\n')));
  const words = USER_WORDS.exec(head)?.[1];
  if (typeof header?.sessionId !== 'string' || header.kind === 'subagent' || !words) return undefined;
  const cwd = (await readFile(join(file, '../../.project_root'), 'utf8')).trim();
  return { id: header.sessionId, cwd, preview: String(JSON.parse(`${words}"`)) };
}

/** It has no `session/list`. A file's name ends with the start of the session's id. */
export async function geminiSessions(env: Launch['env'], { limit, id }: Query): Promise<Listed[]> {
  const projects = await childrenOf(join(env.GEMINI_CLI_HOME ?? homeOf(env), '.gemini/tmp'));
  const files = (await Promise.all(projects.map((project) => childrenOf(join(project, 'chats'))))).flat();
  const named = files.filter((file) => basename(file).endsWith(`${id?.slice(0, 8) ?? ''}.jsonl`));
  return readNewest(named, limit, async (file) => {
    const session = await read(file);
    return id === undefined || session?.id === id ? session : undefined;
  });
}
