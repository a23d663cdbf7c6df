import { open } from 'node:fs/promises';
import { ReadableStream } from 'node:stream/web';
import { FarhandError } from '../../core/errors.ts';
import { swept } from '../../core/sweep.ts';
import type { Files } from './files.ts';
import { passiveTypeOf } from './media.ts';
import { MAX_UPLOAD_GB } from './protocol.ts';

function checkSize(bytes: number): void {
  if (bytes > MAX_UPLOAD_GB * 1024 ** 3)
    throw new FarhandError('over_limit', `A file can be at most ${MAX_UPLOAD_GB} GB.`);
}

export async function receiveFile(files: Files, id: string, request: Request): Promise<void> {
  checkSize(Number(request.headers.get('content-length')));
  await files.keep(id, async (path) => {
    const file = await open(path, 'wx', 0o600);
    try {
      let size = 0;
      for await (const chunk of request.body ? swept(request.body) : []) {
        size += chunk.length;
        checkSize(size);
        await file.appendFile(chunk);
      }
      await file.sync();
    } finally {
      await file.close();
    }
  });
}

/** Serves a file, or the range that a player asks for, in a form that a browser never runs. */
export async function serveFile(files: Files, id: string, name: string, request: Request): Promise<Response> {
  const size = await files.sizeOf(id);
  const type = passiveTypeOf(name);
  const encodedName = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  const headers: Record<string, string> = {
    'content-type': type ?? 'application/octet-stream',
    'content-disposition': `${type ? 'inline' : 'attachment'}; filename*=UTF-8''${encodedName}`,
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
    'accept-ranges': 'bytes',
    'cache-control': 'private, max-age=86400',
  };

  const range = rangeOf(request.headers.get('range'), size);
  const { start, end } = range ?? { start: 0, end: size - 1 };
  if (range && start > end) return new Response(null, { status: 416, headers: { 'content-range': `bytes */${size}` } });
  if (range) headers['content-range'] = `bytes ${start}-${end}/${size}`;
  headers['content-length'] = String(end - start + 1);

  const empty = size === 0 || request.method === 'HEAD';
  const body = empty ? null : ReadableStream.from(swept((await files.open(id)).createReadStream({ start, end })));
  return new Response(body, { status: range ? 206 : 200, headers });
}

function rangeOf(header: string | null, size: number): { start: number; end: number } | undefined {
  const [, from, to] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (from) return { start: Number(from), end: Math.min(to ? Number(to) : size, size - 1) };
  return to ? { start: Math.max(size - Number(to), 0), end: size - 1 } : undefined;
}
