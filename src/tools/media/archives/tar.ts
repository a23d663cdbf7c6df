import { on, once } from 'node:events';
import { createReadStream } from 'node:fs';
import { PassThrough, pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import type { ArchiveEntry, Limits } from './entry.ts';

const TYPES: Record<string, ArchiveEntry['type']> = {
  File: 'file',
  OldFile: 'file',
  ContiguousFile: 'file',
  Directory: 'folder',
};
/** gzip and zstd. The parser would inflate a second layer by itself, in one step and uncounted. */
const COMPRESSED = /^(1f8b|28b52ffd)/;

async function feed(parser: Parser, source: AsyncIterable<Buffer>, limits: Limits, signal: AbortSignal) {
  let [bytes, ended] = [0, false];
  // The parser would keep all that follows the end in memory. It is still read, for gzip's checksum.
  parser.on('eof', () => {
    ended = true;
  });
  for await (const chunk of source) {
    if (!bytes && COMPRESSED.test(chunk.toString('hex', 0, 4))) throw new Error('compressed twice');
    bytes += chunk.length;
    limits.check(0, bytes);
    if (!ended && !parser.write(chunk) && !ended) await once(parser, 'drain', { signal });
  }
  parser.end();
}

export const tarReader = (gzipped: boolean) =>
  async function* readTar(file: string, limits: Limits, stop: AbortSignal): AsyncGenerator<ArchiveEntry> {
    const over = new AbortController();
    const signal = AbortSignal.any([stop, over.signal]);
    const parser = new Parser({ strict: true }).on('error', (error) => over.abort(error));
    const entries = on(parser, 'entry', { signal, close: ['end'] }) as AsyncIterable<[ReadEntry]>;
    const raw = createReadStream(file, { signal });
    const source = gzipped ? pipeline(raw, createGunzip({ chunkSize: 2 ** 16 }), () => {}) : raw;
    let body: PassThrough | undefined;
    signal.addEventListener('abort', () => body?.destroy(signal.reason));
    feed(parser, source, limits, signal).catch((error) => over.abort(error));

    let [count, bytes] = [0, 0];
    try {
      for await (const [entry] of entries) {
        bytes += entry.size;
        limits.check(++count, bytes);
        const read = () => {
          signal.throwIfAborted();
          body = new PassThrough().on('error', () => {});
          return entry.pipe(body);
        };
        yield { path: entry.path, type: TYPES[entry.type] ?? 'other', read };
        entry.resume();
      }
      signal.throwIfAborted();
    } catch (error) {
      throw signal.reason ?? error;
    } finally {
      over.abort();
    }
  };
